"""A short stand-in for what a message holds, which survives a trip through Messages.

A fingerprint is a hash, because it is stored for longer than message bodies are.
"""

import hashlib
import string
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from .stored_text import ATTACHMENT_PLACEHOLDER, DEBRIS


def of_poll(options: Iterable[str]) -> str:
    # Messages shows only a poll's options.
    return "poll-" + _digest("\n".join(option.strip() for option in options))


def of_text(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace(ATTACHMENT_PLACEHOLDER, "")
    return "text-" + _digest(text.lstrip(DEBRIS + string.whitespace).strip())


def of_file(name: str) -> str:
    # Messages converts some formats, and macOS decomposes accents in file names.
    return "file-" + _digest(unicodedata.normalize("NFC", PurePosixPath(name).stem))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
