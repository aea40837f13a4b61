"""How a chat and a person are named: by phone number, user id or group id."""

import re

from msglife_core.sdk import AddressError, Json

GROUP = "group:"

_PHONE = re.compile(r"\+[1-9][0-9]{6,14}")
_PHONE_PUNCTUATION = re.compile(r"[\s().-]")
_USER_ID = re.compile(r"[A-Z]{2}\.(ENT\.)?[A-Za-z0-9]{1,128}")
_GROUP = re.compile(rf"{GROUP}[!-~]{{1,256}}")


def canonical(conversation: str) -> str:
    if person := _person(conversation):
        return person
    if _GROUP.fullmatch(conversation):
        return conversation
    raise AddressError(
        f"{conversation!r} is not a WhatsApp chat. Write a phone number with + and its country "
        "code, like +14155551212, a user id like US.13491208655302741918, or group:ID."
    )


def sender(entry: str, *, prefer_phone: bool) -> str:
    person = _person(entry)
    if person is None:
        phone = ", or a phone number like +14155551212" * prefer_phone
        raise AddressError(
            f"{entry!r} is not a WhatsApp user. "
            f"Write a user id like US.13491208655302741918{phone}."
        )
    if person.startswith("+") and not prefer_phone:
        raise AddressError(
            f"{entry!r} is a phone number, and this account knows people by user id. Write the id "
            "that `msglife inbox list` shows once they have written, or set prefer_phone = true."
        )
    return person


def person_of(phone: Json, user_id: Json, *, prefer_phone: bool) -> str:
    """A person's id, from a webhook that may leave out either the number or the user id."""
    number = phone and f"+{phone.removeprefix('+')}"
    person = (number or user_id) if prefer_phone else (user_id or number)
    if not isinstance(person, str) or not person:
        raise ValueError("the message names no sender")
    return person


def is_group(conversation: str) -> bool:
    return conversation.startswith(GROUP)


def recipient_of(conversation: str) -> dict[str, str]:
    """The fields of a request that say where it goes."""
    if is_group(conversation):
        return {"recipient_type": "group", "to": conversation.removeprefix(GROUP)}
    field = "to" if conversation.startswith("+") else "recipient"
    return {"recipient_type": "individual", field: conversation}


def _person(spelling: str) -> str | None:
    if _USER_ID.fullmatch(spelling):
        return spelling
    # In +44 (0)20, the 0 is dialled only at home.
    phone = _PHONE_PUNCTUATION.sub("", spelling.replace("(0)", ""))
    return phone if _PHONE.fullmatch(phone) else None
