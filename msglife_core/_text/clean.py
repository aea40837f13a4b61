"""Making any string safe to store, and safe to print."""

import re

# Controls but for tab and newline, line separators, bidi overrides and isolates, surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def clean(text: str) -> str:
    """Return text that every store and platform can encode.

    The halves of a surrogate pair are joined, a lone half or a NUL becomes U+FFFD, and CRLF
    becomes LF.
    """
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return text.replace("\0", "\ufffd")


def printable(text: str) -> str:
    r"""Return text that cannot steer a terminal: what could is spelt out, as in `\x1b`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
