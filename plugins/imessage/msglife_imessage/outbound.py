"""Sending one part, and seeing it leave."""

import math
import uuid
from contextlib import AsyncExitStack

from attrs import frozen

from msglife_core.sdk import (
    Call,
    Context,
    FailureKind,
    Json,
    PlatformError,
    Prepared,
    Sent,
    not_posted,
)

from . import errors
from .client import Imsg
from .database import Database, SendStatus
from .handles import CHAT
from .mac import file_name
from .plan import Plan, body_of, fingerprint_of
from .settings import Settings

_NOT_ON_IMESSAGE = 22


@frozen
class Outbound:
    """Chooses between the bridge and AppleScript, sends, and reads the outcome from the row."""

    _imsg: Imsg
    _database: Database
    _settings: Settings
    _context: Context

    async def prepare(self, call: Call) -> Prepared:
        child = await self._imsg.ready(recheck=call.last_failure is not None)
        after = await self._database.end()
        methods = self._imsg.bridge_methods
        if _last_failure_was(errors.BRIDGE_REFUSED, call):
            methods = frozenset()
        # The bridge cannot begin a chat, so a first message goes through AppleScript.
        if methods and not await self._database.chat(call.conversation):
            methods = frozenset()
        if call.part.poll:
            method = "poll.send" if "poll.send" in methods else "send"
        else:
            method = "send.tracked" if "send.tracked" in methods and not call.part.files else "send"
        is_linked = methods and not _last_failure_was(errors.NO_PARENT, call)
        return Plan(
            method=method,
            attempt_id=await self._attempt_id(call) if method == "send.tracked" else None,
            reply_to=call.part.reply_to if is_linked else None,
            after=after,
            child=child.name,
            pid=child.pid,
        ).prepared()

    async def send(self, call: Call) -> Sent:
        plan = Plan.of(call)
        params = await self._params(call, plan)
        async with AsyncExitStack() as stack:
            for file in call.part.files:
                staged = self._imsg.mac.staged(file_name(file.name), self._context.read(file))
                params["file"] = await stack.enter_async_context(staged)
            child = await self._imsg.ready()
            if child.name != plan.child and not call.maybe_posted:
                # Reconciling would wait for the wrong process to exit.
                raise not_posted("imsg was restarted just before the send.")
            try:
                result = await child.mutate(plan.method, **params)
            except PlatformError as error:
                if error.failure.kind is not FailureKind.CONFLICT:
                    raise
                return await self._confirm(call, plan, {"guid": plan.attempt_id}, error)
        unconfirmed = PlatformError(
            FailureKind.TRANSIENT, "Messages took the message, and has not sent it yet."
        )
        return await self._confirm(call, plan, result, unconfirmed)

    async def _attempt_id(self, call: Call) -> str:
        """Keep the id, so that imsg refuses a second copy, unless a failed row has used it up."""
        previous = Plan.of(call).attempt_id if call.prepared.data else None
        if previous:
            status = await self._database.status(previous)
            if status is None or status.state != "failed":
                return previous
        return str(uuid.uuid4())

    async def _params(self, call: Call, plan: Plan) -> dict[str, Json]:
        params: dict[str, Json] = {"reply_to": plan.reply_to} if plan.reply_to else {}
        params |= await self._target(call, plan)
        if call.part.poll and plan.method == "poll.send":
            # The question has gone ahead as a part of its own, with its own receipt.
            poll = call.part.poll
            return params | {
                "question": poll.question,
                "options": poll.options,
                "suppress_comment": True,
            }
        body = body_of(call)
        if not call.part.files:
            params["text"] = body.text
        if body.formatting and self._imsg.bridge_methods:
            params["text_formatting"] = body.formatting
        if plan.attempt_id:
            params["attempt_id"] = plan.attempt_id
        if not self._settings.bridge:
            params["transport"] = "applescript"
        return params

    async def _target(self, call: Call, plan: Plan) -> dict[str, Json]:
        # One person can have an iMessage chat and an SMS chat. Answer in the one they used.
        if guid := (call.part.route or {}).get("chat_guid"):
            return {"chat_guid": guid}
        if not call.conversation.startswith(CHAT) and plan.method != "poll.send":
            # With the fallback, imsg would make a second attempt of its own, unencrypted.
            service = self._settings.service
            return {"to": call.conversation, "service": service, "allow_sms_fallback": False}
        return {"chat_guid": (await self._database.existing_chat(call.conversation)).guid}

    async def _confirm(self, call: Call, plan: Plan, result: Json, doubt: PlatformError) -> Sent:
        """imsg's `ok` says only that Messages took the request. The row says what came of it."""
        guid = result.get("guid")
        if result.get("id", math.inf) <= plan.after.rowid:
            # imsg found an equal text that was sent just before this one.
            guid = None

        async def outcome() -> SendStatus | None:
            found = guid or await self._find(call, plan)
            status = await self._database.status(found) if found else None
            return status if status and status.state != "pending" else None

        try:
            status = await self._database.wait_for(outcome)
        except PlatformError as error:
            raise doubt from error
        if status is None:
            raise doubt
        if status.state != "failed":
            return Sent(status.guid)
        if doubt.failure.kind is FailureKind.CONFLICT:
            # The failed row is an earlier attempt's, and this id will never be accepted.
            raise doubt
        if status.error == _NOT_ON_IMESSAGE:
            detail = f"{call.conversation} cannot be reached by iMessage (error {status.error})."
            raise not_posted(detail, FailureKind.NOT_FOUND, recipient_gone=True)
        raise not_posted(f"Messages marked it as not delivered (error {status.error}).")

    async def _find(self, call: Call, plan: Plan) -> str | None:
        fingerprint = fingerprint_of(call)
        rows = await self._database.own_rows(call.conversation, plan.after)
        return next((row.guid for row in rows if row.fingerprint == fingerprint), None)


def _last_failure_was(advice: str, call: Call) -> bool:
    return call.last_failure is not None and call.last_failure.detail.startswith(advice)
