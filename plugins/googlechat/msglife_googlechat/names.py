"""Google's resource names: of spaces, people, messages and threads."""

import re

from msglife_core.sdk import AddressError, InvalidMessage

_ID = "[A-Za-z0-9_-]+"
_SPACE = re.compile(
    rf"spaces/({_ID})"
    rf"|https://chat\.google\.com/(?:u/[0-9]+/)?(?:room|dm|app/chat)/({_ID})(?:\?\S*)?"
    rf"|https://mail\.google\.com/\S*#chat/(?:space|dm)/({_ID})"
)
_USER = re.compile("(?:users/)?([0-9]+)|<users/([0-9]+)>")
_MESSAGE = re.compile(rf"(spaces/{_ID})/messages/({_ID})(?:\.{_ID})*")
_THREAD = re.compile(rf"(spaces/{_ID})/threads/{_ID}")


def conversation(address: str) -> str:
    if space := _SPACE.fullmatch(address):
        return f"spaces/{_id_in(space)}"
    if user := _USER.fullmatch(address):
        return f"users/{_id_in(user)}"
    raise AddressError(
        "A Google Chat address is a space (spaces/AAAAbCdEfGh, or its link) or a person's id "
        f"(users/100000000000000000001), not {address!r}."
    )


def sender(entry: str) -> str:
    if user := _USER.fullmatch(entry):
        return f"users/{_id_in(user)}"
    raise AddressError(
        f"{entry!r} is not a Google Chat user's id. Write it like users/100000000000000000001; "
        "`msglife inbox list` shows the id of whoever has written to the app."
    )


def is_person(conversation: str) -> bool:
    return conversation.startswith("users/")


def message(name: str, conversation: str) -> str:
    """`name`, which becomes a URL's path, if it is that of a message in `conversation`."""
    if (found := _MESSAGE.fullmatch(name)) and _is_in(found[1], conversation):
        return name
    raise InvalidMessage(
        f"{name!r} is not the id of a message in {conversation}, which a receipt gives as "
        "spaces/SPACE/messages/MESSAGE."
    )


def thread(name: str, conversation: str) -> str:
    """The name of a thread, given that or the name of a message in it."""
    if (found := _THREAD.fullmatch(name)) and _is_in(found[1], conversation):
        return name
    if (found := _MESSAGE.fullmatch(name)) and _is_in(found[1], conversation):
        # A message's id is its thread's, a dot, and its own.
        return f"{found[1]}/threads/{found[2]}"
    raise InvalidMessage(
        f"{name!r} is not a thread in {conversation}. Give spaces/SPACE/threads/THREAD, "
        "or the id of a message in the thread."
    )


def _is_in(space: str, conversation: str) -> bool:
    return space == conversation or is_person(conversation)


def _id_in(found: re.Match[str]) -> str:
    return next(filter(None, found.groups()))
