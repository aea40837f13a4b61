"""Answering invitations. A sync tells of each only once, so they are stored until answered."""

from collections.abc import Collection

from msglife_core.sdk import Context, FailureKind, Json, PlatformError

from .client import Client
from .errors import REFUSED_FOR_GOOD, log

_KEY = "invitation "
_TRY_AGAIN_AFTER = 60
_CANNOT_ENCRYPT = "This bot does not support end-to-end encryption. Invite it to a room without."


def changes(rooms: Json, me: str) -> dict[str, Json]:
    """What a sync's rooms mean for the stored invitations. None removes one."""
    state: dict[str, Json] = {
        _KEY + room: None for room in (*rooms.get("join", ()), *rooms.get("leave", ()))
    }
    for room, invitation in rooms.get("invite", {}).items():
        events = invitation.get("invite_state", {}).get("events", ())
        by_key = {(event.get("type"), event.get("state_key")): event for event in events}
        state[_KEY + room] = {
            "inviter": by_key.get(("m.room.member", me), {}).get("sender"),
            "is_encrypted": ("m.room.encryption", "") in by_key,
        }
    return state


class Invitations:
    def __init__(self, client: Client, context: Context, welcome: Collection[str]) -> None:
        self._client = client
        self._context = context
        self._welcome = set(welcome)
        self._not_before: dict[str, float] = {}

    async def answer(self) -> None:
        """Those of strangers stay open, for an operator or a later configuration."""
        if not self._welcome:
            return
        state, clock = self._context.state, self._context.clock
        for key in [key for key in state if key.startswith(_KEY)]:
            room, invitation = key.removeprefix(_KEY), state[key]
            is_welcome = self._welcome & {"*", room, invitation["inviter"]}
            if not is_welcome or clock.monotonic() < self._not_before.get(room, 0):
                continue
            try:
                await self._answer(room, invitation)
            except PlatformError as error:
                failure = error.failure
                if failure.kind is FailureKind.AUTH:
                    raise
                log.warning("The invitation to %r could not be answered: %r", room, failure.detail)
                if failure.kind not in REFUSED_FOR_GOOD:
                    wait = failure.retry_after or _TRY_AGAIN_AFTER
                    self._not_before[room] = clock.monotonic() + wait
                    continue
            del state[key]

    async def _answer(self, room: str, invitation: Json) -> None:
        if invitation["is_encrypted"]:
            await self._client.request(
                "POST", "rooms", room, "leave", body={"reason": _CANNOT_ENCRYPT}
            )
            log.warning("The invitation to %r was declined: the room is encrypted.", room)
        else:
            await self._client.request("POST", "join", room, body={})
