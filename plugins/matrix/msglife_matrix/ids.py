"""The grammar of Matrix's identifiers."""

import re
from typing import TypeGuard
from urllib.parse import unquote

from msglife_core.sdk import AddressError

_LONGEST_ID = 255
_SERVER = r"(?:[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?"

PERMALINK = "https://matrix.to/#/"
USER = re.compile(rf"(?<![\w@])@[\w.=/+-]{{1,{_LONGEST_ID}}}:{_SERVER}")
# Old accounts have characters that `USER` would not pick out of a text.
_ANY_USER = re.compile(rf"@[^\s:]+:{_SERVER}")
CONTENT_URI = re.compile(rf"mxc://({_SERVER})/([A-Za-z0-9_-]+)")
# From room version 12 on, a room's id names no server.
_ROOM = re.compile(r"![!-~]+")
_ALIAS = re.compile(rf"#[^\s:]+:{_SERVER}")
_EVENT = re.compile(r"\$[!-~]+")
_KEY = re.compile(r"[A-Za-z0-9+/]{43}")


def is_user(text: object) -> TypeGuard[str]:
    return _is(USER, text)


def is_room(text: object) -> TypeGuard[str]:
    return _is(_ROOM, text)


def is_event(text: object) -> TypeGuard[str]:
    return _is(_EVENT, text)


def is_key(text: object) -> TypeGuard[str]:
    """A public key, which is also what names a Megolm session."""
    return _is(_KEY, text)


def canonical(conversation: str) -> str:
    if is_room(conversation) or _is(_ALIAS, conversation):
        return conversation
    what = "a user" if is_user(conversation) else "not a Matrix room"
    raise AddressError(
        f"{conversation!r} is {what}; write a room's id, like !abc:example.org, "
        "or its alias, like #ops:example.org."
    )


def user(spelling: str) -> str:
    """A user's id, which may be given without its `@` or as a link."""
    is_link = spelling.startswith(PERMALINK)
    id = unquote(spelling.removeprefix(PERMALINK)) if is_link else spelling
    id = id if id.startswith(("@", "!", "#")) else f"@{id}"
    if not _is(_ANY_USER, id):
        raise AddressError(
            f"{spelling!r} is not a Matrix user. Write the whole id, like @ada:example.org."
        )
    return id


def _is(grammar: re.Pattern[str], text: object) -> bool:
    return isinstance(text, str) and len(text) <= _LONGEST_ID and bool(grammar.fullmatch(text))
