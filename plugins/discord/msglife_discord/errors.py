"""What Discord's answers mean for a send."""

import math
from collections.abc import Iterator

from msglife_core.sdk import (
    ACCOUNT_SCOPE,
    HTTP_REFUSALS,
    FailureKind,
    Json,
    PlatformError,
    Posted,
    Refusal,
    classify,
)
from msglife_core.sdk.http import Response

UNKNOWN_CHANNEL = 10003
UNKNOWN_MESSAGE = 10008
THREAD_EXISTS = 160004

_BLOCKED = 40333
_INVALID_FORM = 50035
_UNKNOWN_WEBHOOK = 10015
# The channel, the server or the person is no more, the bot is shut out, or the person refuses it.
_RECIPIENT_GONE = (UNKNOWN_CHANNEL, 10004, 10013, 50001, 50007, 50278)

_CODES = {
    # A stop on sending, a feature that is switched off, Cloudflare's block, and overload.
    FailureKind.TRANSIENT: (40004, 40006, _BLOCKED, 110001, 130000),
    FailureKind.RATE_LIMIT: (20016, 20022, 20028, 20029, 30046, 40003, 40062),
    FailureKind.AUTH: (40001, 50014),
    FailureKind.PERMISSION: (
        *(20001, 40002, 50001, 50005, 50009, 50013, 50021, 50095, 50101, 50173, 50178, 50600),
        *(160002, 160014, 400001),
        # The person takes no messages or reactions from the bot.
        *(50007, 50278, 90001),
        # The thread is closed, or there is no room for another thread or reaction.
        *(50083, 160005, 160006, 160007, 30010, 30033),
        # A filter has refused the content.
        *(20009, 20031, 200000, 200001, 240000),
    ),
    FailureKind.NOT_FOUND: (UNKNOWN_CHANNEL, 10004, 10007, UNKNOWN_MESSAGE, 10013, 10062),
    FailureKind.INVALID_PAYLOAD: (
        *(10014, 10060, 30015, 40005, 50006, 50033, _INVALID_FORM, 50045, 50046, 50068),
        *(50080, 50081, 50109, 50110, 50123, 50146, 50151, 50159, 50160, 50161, 50162),
        *(520003, 520004),
        # The channel is of the wrong type.
        *(40058, 50003, 50008, 50024, 520002),
    ),
    FailureKind.CONFLICT: (40060, THREAD_EXISTS),
}
# Discord's own codes have five digits or more, so statuses can share the table.
_REFUSALS = HTTP_REFUSALS | {code: kind for kind, codes in _CODES.items() for code in codes}
_ADVICE = {
    UNKNOWN_CHANNEL: "for a direct message, put @ before the user's id",
    _BLOCKED: "Cloudflare is blocking this host's requests",
    160002: "grant Read Message History, or set link_replies = false",
}


class DeadToken(PlatformError):
    """An interaction's token has run out, or the interaction was never acknowledged."""

    def __init__(self) -> None:
        super().__init__(FailureKind.TRANSIENT, "the interaction is over", posted=Posted.NO)


def token_error_for(response: Response) -> PlatformError:
    """For a call made with an interaction's token. Its 401 says nothing of the bot's own."""
    error = error_for(response)
    return DeadToken() if response.status == 401 or error.code == _UNKNOWN_WEBHOOK else error


def error_for(response: Response) -> Refusal:
    """For an answer that is not a success. Its `code` is Discord's, or 0."""
    body = response.json_object()
    code = given if isinstance(given := body.get("code"), int) else 0
    status = response.status
    retry_after = seconds(body.get("retry_after")) or response.retry_after
    # An answer that is not Discord's JSON comes from Cloudflare, which blocks the whole address.
    meant = _BLOCKED if status == 403 and not body else code
    everywhere = meant == _BLOCKED or (status == 429 and (not body or body.get("global")))
    # Discord's own 4xx is a refusal, even if both its code and its status are new to us.
    otherwise = _INVALID_FORM if 400 <= status < 500 and "code" in body else None
    return classify(
        _REFUSALS,
        meant,
        status,
        otherwise,
        detail=_describe(status, code, body, _ADVICE.get(meant)),
        retry_after=retry_after,
        scope=ACCOUNT_SCOPE if everywhere else None,
        recipient_gone=code in _RECIPIENT_GONE,
    )


def seconds(value: Json) -> float | None:
    """A wait as a header or a body gives it, unless it is nonsense."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        return None
    return number if 0 <= number < math.inf else None


def _describe(status: int, code: int, body: dict[str, Json], advice: str | None) -> str:
    summary = f"HTTP {status}, code {code}" if code else f"HTTP {status}"
    if message := body.get("message"):
        summary += f": {message}"
    notes = [*_field_errors(body.get("errors"), ())][:5]
    return "; ".join(filter(None, [summary, *notes, advice]))


def _field_errors(errors: Json, path: tuple[str, ...]) -> Iterator[str]:
    if not isinstance(errors, dict):
        return
    for name, nested in errors.items():
        match nested:
            case [{"message": message}, *_] if name == "_errors":
                yield f"{'.'.join(path)}: {message}"
            case _:
                yield from _field_errors(nested, (*path, name))
