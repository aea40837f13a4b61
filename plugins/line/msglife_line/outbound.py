"""Choosing between a push and a reply, and changing that choice only when it is safe.

A push carries a retry key, so repeating it returns the first one's receipt. A reply is free
and cannot post twice either, but its repeat is refused in the same words whether the token
was used or has expired. So a part changes its way only in `prepare`, which core calls while
nothing can have been posted, and a reply in doubt never becomes an unmarked push.
"""

import logging
import math
from collections import deque
from collections.abc import Awaitable
from typing import TypedDict
from uuid import uuid4

from msglife_core.sdk import (
    ACCOUNT_SCOPE,
    Call,
    Context,
    FailureKind,
    Json,
    Prepared,
    Sent,
    not_posted,
)

from . import chats, render
from .client import Client
from .errors import InvalidReplyToken, QuotaSpent
from .inbound import LONGEST_TOKEN_LIFE, Route
from .quotes import QuoteTokens
from .recipients import Recipients
from .settings import Settings

log = logging.getLogger("msglife.line")

_HOUR = 3600
# LINE keeps a key for 24 hours, by its own clock.
_RETRY_KEY_LASTS = 23 * _HOUR
# LINE fetches a file after the call, as late as when a reader opens it, and a photo twice, since
# it is its own preview. This is the longest that core allows.
_LINK_LASTS = 7 * 24 * _HOUR
# Short at first, because LINE also says so while a broadcast has the quota reserved.
_FIRST_QUOTA_PAUSE = 60
_QUOTA_PAUSE = 600
_MOST_SPENT_TOKENS = 1000


class Plan(TypedDict):
    """All that could differ between two attempts at a part. Stored, it keeps them identical."""

    reply_token: str | None
    retry_key: str
    quote_token: str | None
    links: list[str]
    is_copy: bool


class Outbound:
    """Sends parts. What it remembers only saves requests, which LINE would refuse anyway."""

    def __init__(self, settings: Settings, quotes: QuoteTokens, recipients: Recipients) -> None:
        self._settings = settings
        self._quotes = quotes
        self._recipients = recipients
        self._spent_tokens: deque[str] = deque(maxlen=_MOST_SPENT_TOKENS)
        self._quota_refused_at = -math.inf

    def prepare(self, call: Call, context: Context) -> Prepared | Awaitable[Prepared]:
        """Only files need awaiting, which costs a commit."""
        if call.part.files:
            return self._prepare_with_links(call, context)
        return self._prepare(call, [], context)

    async def _prepare_with_links(self, call: Call, context: Context) -> Prepared:
        return self._prepare(call, await _publish(call, context), context)

    def _prepare(self, call: Call, links: list[str], context: Context) -> Prepared:
        wants_token = self._settings.prefer_reply_tokens or self._is_out_of_quota(context)
        token = self._usable_token(call, context) if wants_token else None
        plan = self._plan(call, token, links)
        return Prepared(plan, repeat_safe_for=LONGEST_TOKEN_LIFE if token else _RETRY_KEY_LASTS)

    async def send(self, call: Call, context: Context) -> Sent:
        plan: Plan = call.prepared.data
        if call.part.is_copy and not plan["is_copy"]:
            # `on_unknown="resend"` made this copy, and the original's token or key is spent.
            plan = self._plan(call, None, await _publish(call, context))
        body: Json = {"messages": render.messages(call, plan["links"], plan["quote_token"])}
        if call.part.silent:
            body["notificationDisabled"] = True

        if token := plan["reply_token"]:
            answer = await self._reply(call, body, token, context)
        else:
            answer = await self._push(call, body, plan["retry_key"], context)
        posted = answer.get("sentMessages", ())
        for message in posted:
            self._quotes.note(call.conversation, str(message["id"]), message.get("quoteToken"))
        sent = Sent([message["id"] for message in posted])
        chats.note_own(call.conversation, sent.ids, context)
        return sent

    async def _reply(self, call: Call, body: Json, token: str, context: Context) -> Json:
        client = Client(self._settings, context)
        try:
            answer = await client.post("message/reply", {"replyToken": token, **body})
        except InvalidReplyToken as refusal:
            self._spent_tokens.append(token)
            if call.maybe_posted:
                raise InvalidReplyToken(
                    f"{refusal}. Either the attempt that went unanswered used it, or it expired"
                ) from None
            raise not_posted(str(refusal), retry_after=0) from None
        self._spent_tokens.append(token)
        return answer

    async def _push(self, call: Call, body: Json, retry_key: str, context: Context) -> Json:
        client = Client(self._settings, context)
        # A push in doubt may have arrived before the block, and only repeating it can tell.
        if self._settings.check_recipients and not call.maybe_posted:
            await self._recipients.require_reachable(call.conversation, client, context.clock.now())
        try:
            return await client.push({"to": call.conversation, **body}, retry_key)
        except QuotaSpent as refusal:
            if not self._is_out_of_quota(context):
                log.warning(
                    "Account %s has used up its monthly quota on LINE. Pushes wait until there "
                    "is more, or their ttl ends; prompt answers go by reply token.",
                    context.account,
                )
            self._quota_refused_at = context.clock.monotonic()
            raise not_posted(
                str(refusal),
                FailureKind.RATE_LIMIT,
                retry_after=self._pause_for_quota(call, context),
                # An account that receives can still answer its other chats for free.
                scope=None if self._settings.channel_secret else ACCOUNT_SCOPE,
            ) from None

    def _pause_for_quota(self, call: Call, context: Context) -> float:
        if not call.maybe_posted and self._usable_token(call, context):
            return 0
        is_again = call.last_failure and call.last_failure.kind is FailureKind.RATE_LIMIT
        return _QUOTA_PAUSE if is_again else _FIRST_QUOTA_PAUSE

    def _is_out_of_quota(self, context: Context) -> bool:
        return context.clock.monotonic() - self._quota_refused_at < 2 * _QUOTA_PAUSE

    def _usable_token(self, call: Call, context: Context) -> str | None:
        route: Route | None = call.part.route
        if not route or context.clock.now() >= route["reply_by"]:
            return None
        return None if route["reply_token"] in self._spent_tokens else route["reply_token"]

    def _plan(self, call: Call, reply_token: str | None, links: list[str]) -> Plan:
        return Plan(
            reply_token=reply_token,
            # A new one each time, so that LINE's 24 hours begin when core's window does.
            retry_key=str(uuid4()),
            quote_token=self._quote_token(call),
            links=links,
            is_copy=call.part.is_copy,
        )

    def _quote_token(self, call: Call) -> str | None:
        route: Route | None = call.part.route
        if not (quoted := call.part.reply_to):
            return None
        if route and route["message_id"] == quoted:
            return route["quote_token"]
        return self._quotes.find(call.conversation, quoted)


async def _publish(call: Call, context: Context) -> list[str]:
    return [await context.publish(f, seconds=_LINK_LASTS, once=False) for f in call.part.files]
