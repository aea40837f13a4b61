"""What Meta's error codes mean: their kind, whether anything was posted, and what to do."""

from collections.abc import Iterable

from attrs import frozen

from msglife_core.sdk import (
    ACCOUNT_SCOPE,
    HTTP_REFUSALS,
    FailureKind,
    Json,
    PlatformError,
    Posted,
    classify,
)
from msglife_core.sdk.http import Response

# With code 100: the id in the path does not exist, or the token may not see it.
_NO_SUCH_OBJECT = 33


@frozen
class _Meaning:
    """What an error code means. Every kind but `UNKNOWN` proves that nothing was posted."""

    kind: FailureKind
    advice: str = ""
    retry_after: float | None = None
    scope: str | None = None
    recipient_gone: bool = False


def _each(codes: Iterable[int], kind: FailureKind, advice: str = "") -> dict[int, _Meaning]:
    return dict.fromkeys(codes, _Meaning(kind, advice))


_UNSEEN_NUMBER = _Meaning(
    FailureKind.AUTH,
    "Check phone_number_id, and assign its WhatsApp account to the token's system user",
)
_MEANINGS = {
    # What would fail every message pauses the account instead, so that the queue is kept.
    **_each(
        (0, 102, 104, 190),
        FailureKind.AUTH,
        "Generate a system user's token that never expires, and set it as token",
    ),
    33: _UNSEEN_NUMBER,
    **_each(
        (3, 10, 131005, *range(200, 300)),
        FailureKind.AUTH,
        "Give the token whatsapp_business_messaging and whatsapp_business_management, and assign "
        "the WhatsApp account to its system user",
    ),
    **_each(
        (368, 131031, 131037),
        FailureKind.AUTH,
        "Settle what WhatsApp Manager shows for this number, and then resume the account",
    ),
    **_each(
        (131045, 133010),
        FailureKind.AUTH,
        "Register the number for the Cloud API, and then resume the account",
    ),
    131047: _Meaning(
        FailureKind.PERMISSION,
        "The 24-hour window is closed: until this person writes again, only an approved template "
        "can reach them. Send one with msglife_whatsapp.template",
    ),
    131030: _Meaning(
        FailureKind.PERMISSION,
        "A test number reaches only the recipients that are listed under WhatsApp > API Setup",
    ),
    **_each(
        (131042, 131044), FailureKind.PERMISSION, "Check the WhatsApp account's payment method"
    ),
    131020: _Meaning(FailureKind.PERMISSION, "Nobody else is in the group"),
    **_each((131207, 131215), FailureKind.PERMISSION),
    131041: _Meaning(
        FailureKind.NOT_FOUND,
        "The group does not exist, or this number is not in it",
        recipient_gone=True,
    ),
    131050: _Meaning(FailureKind.PERMISSION, "This person wants no more marketing messages"),
    **_each(
        (130403, 130472, 130497, 131021, 131049, 131063, 134011, 137000), FailureKind.PERMISSION
    ),
    131026: _Meaning(
        FailureKind.NOT_FOUND,
        "This person is not on WhatsApp, or cannot receive the message",
        recipient_gone=True,
    ),
    132001: _Meaning(
        FailureKind.INVALID_PAYLOAD,
        "Check in WhatsApp Manager that the template is approved under this name and language",
    ),
    **_each(
        (100, 131008, 131009, 131051, 131052, 131053, 131062, 132000, *range(132002, 132017)),
        FailureKind.INVALID_PAYLOAD,
    ),
    **_each((132068, 132069, 135000), FailureKind.INVALID_PAYLOAD),
    **_each((130429, 131208), FailureKind.RATE_LIMIT),
    131056: _Meaning(FailureKind.RATE_LIMIT, retry_after=6),
    **dict.fromkeys(
        (4, 17, 613, 80007, 80008),
        _Meaning(FailureKind.RATE_LIMIT, retry_after=60, scope=ACCOUNT_SCOPE),
    ),
    **_each(
        (131048, 131064),
        FailureKind.RATE_LIMIT,
        "See the number's quality and messaging limit in WhatsApp Manager",
    ),
    **_each((131057, 133004, 2494100), FailureKind.TRANSIENT),
    **_each((1, 2, 131000, 131016), FailureKind.UNKNOWN),
}


def is_unseen_object(error: Json) -> bool:
    return isinstance(error, dict) and error.get("error_subcode") == _NO_SUCH_OBJECT


def error_in_answer(response: Response) -> PlatformError:
    """The code decides, since Meta throttles with a 400 and refuses some calls with a 500."""
    error = response.json_object().get("error")
    if meaning := _meaning_of(error):
        return _error(meaning, error)
    detail = _detail(error) if error else f"WhatsApp answered HTTP {response.status}"
    return classify(HTTP_REFUSALS, response.status, detail=detail, retry_after=response.retry_after)


def error_in_status(error: Json) -> PlatformError:
    return _error(_meaning_of(error) or _Meaning(FailureKind.UNKNOWN), error)


def _meaning_of(error: Json) -> _Meaning | None:
    match error:
        case {"code": 100} if is_unseen_object(error):
            return _UNSEEN_NUMBER
        case {"code": int(code)}:
            return _MEANINGS.get(code)
    return None


def _error(meaning: _Meaning, error: Json) -> PlatformError:
    return PlatformError(
        meaning.kind,
        ". ".join(filter(None, (meaning.advice, _detail(error)))),
        posted=Posted.MAYBE if meaning.kind is FailureKind.UNKNOWN else Posted.NO,
        retry_after=meaning.retry_after,
        scope=meaning.scope,
        recipient_gone=meaning.recipient_gone,
    )


def _detail(error: Json) -> str:
    match error:
        case (
            {"code": code, "error_data": {"details": str(words)}}
            | {"code": code, "message": str(words)}
            | {"code": code, "title": str(words)}
        ):
            return f"WhatsApp error {code}: {words.rstrip('.')}"
        case {"code": code}:
            return f"WhatsApp error {code}"
    return "WhatsApp gave no reason"
