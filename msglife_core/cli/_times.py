"""Reading the durations and the times that options take."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

import click

_DURATION = re.compile(r"(\d+(?:\.\d*)?|\.\d+) ?([smhd]?)")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}
_CLOCK_TIME = rf"(?:({'|'.join(_DAYS)}) +)?(\d\d?)(:\d\d.*)"


def seconds(given: object) -> float:
    """The type of an option that is a time, in seconds or with a unit."""
    if match := _DURATION.fullmatch(str(given).strip()):
        return float(match[1]) * _UNITS[match[2]]
    raise click.BadParameter(f"{given!r} is not a time such as 90, 15m, 12h or 7d.")


def later_time(given: object) -> datetime:
    """The type of an option that is a clock time, or a time from now. A bare 9 could be either."""
    text = str(given).strip()
    with suppress(ValueError, OverflowError, click.BadParameter):
        if _DURATION.fullmatch(text) and text[-1].isalpha():
            return datetime.now(UTC) + timedelta(seconds=seconds(text))
        return _clock_time(text, is_ahead=True)
    raise click.BadParameter(
        f"{text!r} is not a time such as 15m, 7d, 14:02, 'tomorrow 14:02' or 2027-01-02T14:02."
    )


def age_or_time(given: object) -> datetime | float:
    """The type of an option that is an age, or a time: a local one, unless it has an offset."""
    text = str(given).strip()
    with suppress(click.BadParameter):
        return seconds(text)
    with suppress(ValueError, OverflowError):
        return _clock_time(text, is_ahead=False)
    raise click.BadParameter(
        f"{text!r} is not a time such as 15m, 7d, 14:02, 'yesterday 14:02' or 2027-01-02T14:02."
    )


def _clock_time(text: str, *, is_ahead: bool) -> datetime:
    """A local time, unless it has an offset. Raises `ValueError` or `OverflowError`.

    Without a day, the next time that the clock shows it if `is_ahead`, and else the last.
    """
    if not (match := re.fullmatch(_CLOCK_TIME, text, re.IGNORECASE)):
        return datetime.fromisoformat(text).astimezone()
    day, hour, rest = match.groups("")
    shown = time.fromisoformat(hour.zfill(2) + rest)
    now = datetime.now(shown.tzinfo)
    today = datetime.combine(now.date(), shown)
    nearest = int(today < now) if is_ahead else -int(today > now)
    return (today + timedelta(days=_DAYS.get(day.lower(), nearest))).astimezone()
