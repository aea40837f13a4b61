"""Printing. Everything passes through `printable`, so no chat text can steer the terminal."""

import io
import json
import logging
import shlex
import sys
from collections import deque
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO

import attrs

from .. import Receipt
from ..sdk.text import printable


@attrs.define
class Invocation:
    """The options that come before the command."""

    config: Path | None = None
    is_verbose: bool = False


invocation = Invocation()
_recently_logged: deque[str] = deque(maxlen=100)


def say(*sentences: str) -> None:
    """A command's answer, as one line."""
    print(sentence(*sentences), flush=True)


def note(*sentences: str) -> None:
    """A line that is not the answer, and so goes to standard error."""
    print(sentence(*sentences), file=sys.stderr, flush=True)


def sentence(*sentences: str) -> str:
    """One safe line. A command that it suggests can be typed as it stands."""
    text = " ".join(filter(None, sentences))
    if invocation.config:
        text = text.replace(
            "`msglife ", f"`msglife --config {shlex.quote(str(invocation.config))} "
        )
    return one_line(text)


def one_line(text: str) -> str:
    """A line break could pass what follows it off as a line of ours."""
    return printable(text).replace("\n", "\\n")


def print_json(record: object, file: TextIO | None = None, **more: object) -> None:
    print(json.dumps(_plain(record) | more if more else record, default=_plain), file=file)


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tolerate_any_text() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def set_up_logging(*, timestamps: bool = False) -> None:
    """Log to standard error, unless the handler's module has set logging up itself."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(message)s" if timestamps else "%(message)s"))
    logging.basicConfig(handlers=[handler])
    if invocation.is_verbose:
        logging.getLogger("msglife").setLevel(logging.DEBUG)


def was_logged(words: str) -> bool:
    return any(words in line for line in _recently_logged)


class _Formatter(logging.Formatter):
    """Shows a log record as a sentence."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        _recently_logged.append(record.message)
        return sentence(super().formatMessage(record))

    def format(self, record: logging.LogRecord) -> str:
        """A traceback is indented, since an exception's text may be a stranger's."""
        return printable(super().format(record)).replace("\n", "\n  ")


def _plain(value: Any) -> Any:
    match value:
        case datetime():
            return value.isoformat(timespec="milliseconds")
        case Path():
            return str(value)
        case Receipt():
            ids = value.platform_message_ids
            return {
                "primary_id": value.primary_id,
                "platform_message_ids": ids,
                "parts": value.parts,
            }
    return attrs.asdict(value, recurse=False)
