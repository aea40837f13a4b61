"""Creating, changing and finding the app's messages."""

import uuid
from collections.abc import MutableMapping

from msglife_core.sdk import (
    Call,
    FailureKind,
    InvalidMessage,
    Json,
    PlatformError,
    Posted,
    Sent,
    Unresolved,
    before_posting,
    not_posted,
)
from msglife_core.sdk.http import Response

from . import names, payloads
from .client import Client
from .errors import Refused

_REQUEST_IDS = uuid.UUID("8b0f4f6e-5d1c-4c0a-9a57-3f6d2e7b9c14")


class Outbound:
    """Makes one part's call.

    Args:
        client: For the Chat API.
        direct_spaces: The space that the app has with each person, as far as is known.
        function: What a click on a button is to call.
    """

    def __init__(
        self, client: Client, direct_spaces: MutableMapping[str, str], function: str
    ) -> None:
        self._client = client
        self._direct_spaces = direct_spaces
        self._function = function

    async def send(self, call: Call) -> Sent:
        part, space = call.part, await self._space_of(call.conversation)
        body = payloads.message(part, call.body, self._function)
        # Either one makes a repeat harmless. Google states no lifetime for the first, and
        # deleting the message may free the second.
        params = {"requestId": _request_id(call), "messageId": _client_id(call)}
        if part.thread:
            body["thread"] = {"name": names.thread(part.thread, call.conversation)}
        if "thread" in body:
            params["messageReplyOption"] = "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD"
        if part.silent:
            params["createMessageNotificationOptions.notificationType"] = "NOTIFICATION_TYPE_SILENT"
        response = await self._client.request("POST", f"{space}/messages", body, params)
        if response.status == 200:
            return _receipt(response.json(), call)
        refused = Refused.of(response)
        if (refused.code, refused.status) == (409, "ALREADY_EXISTS"):
            return await self._earlier_post(call, space)
        if refused.code in (403, 404):
            self._direct_spaces.pop(call.conversation, None)
        # A missing thread is no error, so what is not found is the space, or a native option's.
        is_deleted = refused.is_not_found and not part.native
        raise refused.error(recipient_gone=is_deleted or refused.is_app_removed)

    async def edit(self, call: Call) -> None:
        body = payloads.message(call.part, call.body, self._function)
        params = {"updateMask": payloads.update_mask(body)}
        _require_changed(await self._client.request("PATCH", _target(call), body, params))

    async def delete(self, call: Call) -> None:
        _require_changed(await self._client.request("DELETE", _target(call)))

    async def find(self, call: Call) -> Sent | Unresolved:
        """Absence proves nothing: the message may have been deleted, or be out of reach."""
        found = await self._read(call, await self._space_of(call.conversation))
        return found if isinstance(found, Sent) else Unresolved(str(found))

    async def _earlier_post(self, call: Call, space: str) -> Sent:
        """Look the earlier post up, since a click names a message by Google's id and not ours."""
        try:
            found = await self._read(call, space)
        except PlatformError as error:
            raise _posted_earlier(error.failure.detail) from None
        if isinstance(found, Sent):
            return found
        if found.code in (403, 404):
            return Sent(f"{space}/messages/{_client_id(call)}")
        raise _posted_earlier(str(found))

    async def _read(self, call: Call, space: str) -> Sent | Refused:
        response = await self._client.request("GET", f"{space}/messages/{_client_id(call)}")
        return _receipt(response.json(), call) if response.status == 200 else Refused.of(response)

    async def _space_of(self, conversation: str) -> str:
        if not names.is_person(conversation):
            return conversation
        if not (space := self._direct_spaces.get(conversation)):
            with before_posting():
                space = self._direct_spaces[conversation] = await self._look_up(conversation)
        return space

    async def _look_up(self, user: str) -> str:
        path = "spaces:findDirectMessage"
        response = await self._client.request("GET", path, params={"name": user})
        match response.status, response.json_object():
            case 200, {"name": str(space)}:
                return space
        refused = Refused.of(response)
        if refused.is_not_found:
            raise not_posted(
                f"The app has no direct chat with {user}. They must add the app, or an "
                "administrator must install it for them",
                FailureKind.NOT_FOUND,
                recipient_gone=True,
            )
        raise refused.error()


def _require_changed(response: Response) -> None:
    if response.status != 200:
        refused = Refused.of(response)
        if refused.may_mean_absence:
            raise not_posted(str(refused), FailureKind.NOT_FOUND)
        raise refused.error()


def _request_id(call: Call) -> str:
    return str(uuid.uuid5(_REQUEST_IDS, call.id))


def _client_id(call: Call) -> str:
    return f"client-{_request_id(call)}"


def _target(call: Call) -> str:
    try:
        return names.message(call.part.target or "", call.conversation)
    except InvalidMessage as error:
        raise not_posted(str(error), FailureKind.INVALID_PAYLOAD) from None


def _posted_earlier(detail: str) -> PlatformError:
    detail = f"The message was posted earlier, but cannot be read yet. {detail}"
    return PlatformError(FailureKind.UNKNOWN, detail, posted=Posted.MAYBE, may_resend=False)


def _receipt(message: Json, call: Call) -> Sent:
    asked_for = call.part.thread and names.thread(call.part.thread, call.conversation)
    match message:
        case {"name": str(name), "thread": {"name": str(thread)}} if asked_for:
            return Sent(name, thread=None if thread == asked_for else thread)
        case {"name": str(name)}:
            return Sent(name)
    raise PlatformError(FailureKind.UNKNOWN, "Google answered 200, but named no message")
