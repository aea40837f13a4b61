"""Answering invitations. A sync tells of each only once, so they are stored until answered."""

from collections.abc import Collection

from msglife_core.sdk import Context, FailureKind, Json, PlatformError, RareWarning

from .client import Client
from .errors import REFUSED_FOR_GOOD

_KEY = "invitation "
_TRY_AGAIN_AFTER = 60
_MOST_OPEN = 1000
_CANNOT_ENCRYPT = "This bot is not set up for end-to-end encryption. Invite it to a room without."


class Invitations:
    """The open invitations. Those from a user or to a room in `welcome` are accepted."""

    def __init__(
        self,
        client: Client,
        context: Context,
        welcome: Collection[str],
        *,
        can_encrypt: bool = False,
    ) -> None:
        self._client = client
        self._context = context
        self._welcome = set(welcome)
        self._can_encrypt = can_encrypt
        self._warn_of_failure, self._warn_of_declining = RareWarning(), RareWarning()
        self._not_before: dict[str, float] = {}

    def changes(self, rooms: Json, me: str) -> dict[str, Json]:
        """What a sync's rooms mean for the stored invitations. None removes one."""
        state: dict[str, Json] = {
            _KEY + room: None for room in (*rooms.get("join", ()), *rooms.get("leave", ()))
        }
        if not (invited := rooms.get("invite")):
            return state
        stored = sum(key.startswith(_KEY) for key in self._context.state)
        for position, (room, update) in enumerate(invited.items(), stored):
            invitation = _read(update.get("invite_state", {}).get("events", ()), me)
            # Anybody can invite the bot, to any number of rooms.
            if position < _MOST_OPEN or self._is_welcome(room, invitation):
                state[_KEY + room] = invitation
        return state

    async def answer(self) -> None:
        """Those of strangers stay open, for an operator or a later configuration."""
        if not self._welcome:
            return
        state, clock = self._context.state, self._context.clock
        for key in [key for key in state if key.startswith(_KEY)]:
            room, invitation = key.removeprefix(_KEY), state[key]
            is_welcome = self._is_welcome(room, invitation)
            if not is_welcome or clock.monotonic() < self._not_before.get(room, 0):
                continue
            try:
                await self._answer(room, invitation)
            except PlatformError as error:
                failure = error.failure
                if failure.kind is FailureKind.AUTH:
                    raise
                self._warn_of_failure(
                    "The invitation to %r could not be answered: %r", room, failure.detail
                )
                if failure.kind not in REFUSED_FOR_GOOD:
                    wait = failure.retry_after or _TRY_AGAIN_AFTER
                    self._not_before[room] = clock.monotonic() + wait
                    continue
            del state[key]
            self._not_before.pop(room, None)

    def _is_welcome(self, room: str, invitation: Json) -> bool:
        return not self._welcome.isdisjoint(("*", room, invitation["inviter"]))

    async def _answer(self, room: str, invitation: Json) -> None:
        if invitation["is_encrypted"] and not self._can_encrypt:
            await self._client.request(
                "POST", "rooms", room, "leave", body={"reason": _CANNOT_ENCRYPT}
            )
            self._warn_of_declining(
                "The invitation to %r was declined: an encrypted room needs a passphrase.",
                room,
            )
        else:
            await self._client.request("POST", "join", room, body={})


def _read(events: Json, me: str) -> Json:
    """The inviter's server chose these events, all but the last, and nothing has checked them."""
    inviter, is_encrypted = None, False
    for event in events:
        match event:
            case {"type": "m.room.member", "state_key": user, "sender": str(sender)} if user == me:
                inviter = sender
            case {"type": "m.room.encryption", "state_key": ""}:
                is_encrypted = True
    return {"inviter": inviter, "is_encrypted": is_encrypted}
