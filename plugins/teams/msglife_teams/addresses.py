"""How Teams names conversations, threads and people."""

import re
from urllib.parse import unquote

from msglife_core.sdk import AddressError

_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.ASCII | re.IGNORECASE)
_CONVERSATION = re.compile(r"a:[\w+/=-]+|19:[\w.:+/=-]+@[a-z0-9.]+", re.ASCII)
_ACCOUNT = re.compile(r"2[89]:[\w:+/=-]+", re.ASCII)
_THREAD = ";messageid="


def is_guid(text: str) -> bool:
    return bool(_GUID.fullmatch(text))


def canonical(conversation: str) -> str:
    """A link to a channel has its id percent-encoded, so that spelling is taken too."""
    spelt = unquote(conversation)
    if is_guid(spelt):
        return spelt.lower()
    if _CONVERSATION.fullmatch(spelt):
        return spelt
    if _THREAD in spelt:
        raise AddressError(
            f"Leave `{_THREAD}` out of the address, and give its number as `thread`."
        )
    raise AddressError(
        "A Teams address is a conversation's id, such as 19:…@thread.tacv2 or a:…, "
        "or a person's Microsoft Entra object id."
    )


def sender(entry: str, *, is_verified: bool) -> str:
    if is_guid(entry):
        return entry.lower()
    if _ACCOUNT.fullmatch(entry) and (is_bot(entry) or not is_verified):
        return entry
    raise AddressError(
        "Write the person's Microsoft Entra object id, which is a GUID. "
        "An anonymous guest is `unverified:29:…`."
    )


def is_bot(account: str) -> bool:
    return account.startswith("28:")


def has_threads(conversation: str) -> bool:
    """Only a team's channels do."""
    return conversation.endswith(("@thread.tacv2", "@thread.skype"))


def with_thread(conversation: str, thread: str | None) -> str:
    return f"{conversation}{_THREAD}{thread}" if thread else conversation


def split_thread(id: str) -> tuple[str, str | None]:
    conversation, _, thread = id.partition(_THREAD)
    return conversation, thread or None
