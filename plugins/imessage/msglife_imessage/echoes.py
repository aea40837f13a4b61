"""Recognising the bot's own sends when Messages does not flag them.

In the chat with oneself every row looks alike, and elsewhere a send can come back as if
received. A GUID settles it. Equal content counts only where no GUID can, so that a person
who says what the bot just said is still heard.
"""

from collections.abc import Iterator

from msglife_core.sdk import Call, Context, Echo, Echoes, EchoKey, Sent

from .plan import Plan, fingerprint_of
from .rows import Row
from .settings import Settings

# Rows are judged by their own dates, so a key need only outlast the bot's downtime.
_KEPT_FOR = 7 * 24 * 3600
_CLOCK_SLACK = 1
_REFLECTED_WITHIN = 30
_MISFLAGGED_WITHIN = 10
_CLAIMS_REMEMBERED = 32


def echo_keys(call: Call, sent: Sent | None) -> Iterator[EchoKey]:
    guid = sent.ids[0] if sent else Plan.of(call).attempt_id
    content = f"{fingerprint_of(call)}:{call.conversation}"
    yield EchoKey(f"content:{content}", _KEPT_FOR)
    yield EchoKey(f"guid:{guid.lower()}" if guid else f"unnamed:{content}", _KEPT_FOR)


def is_echo(row: Row, echoes: Echoes, context: Context, settings: Settings) -> bool:
    if echoes.find(f"guid:{row.guid.lower()}"):
        return True
    content = f"{row.fingerprint}:{row.conversation}"
    longest_send = settings.send_timeout + settings.lands_within

    if not row.is_from_me and (row.is_self_chat or row.has_debris):
        # A reflection has a GUID of its own.
        return any(
            -_CLOCK_SLACK
            <= row.mark.at - echo.started_at
            <= _duration(echo, longest_send) + _REFLECTED_WITHIN
            for echo in echoes.find(f"content:{content}")
        )

    # What is left is the very row of a send whose GUID is not known yet.
    early, late = (_CLOCK_SLACK, longest_send) if row.is_self_chat else (0.001, _MISFLAGGED_WITHIN)
    return any(
        -early <= row.mark.at - echo.started_at <= late and _claim(echo, row, context)
        for echo in echoes.find(f"unnamed:{content}")
    )


def _duration(echo: Echo, longest: float) -> float:
    # A send that was reconciled after a long stop has a late end, but did not land late.
    return 0 if echo.ended_at is None else min(echo.ended_at - echo.started_at, longest)


def _claim(echo: Echo, row: Row, context: Context) -> bool:
    """One send explains one row. A second with the same content is the person's."""
    claims: dict[float, str] = dict(context.state.get("claims", ()))
    if echo.started_at not in claims:
        claims[echo.started_at] = row.guid
        context.state["claims"] = list(claims.items())[-_CLAIMS_REMEMBERED:]
    return claims[echo.started_at] == row.guid
