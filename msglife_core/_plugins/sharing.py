"""The settings of an account that may go in the store, for other processes to send with."""

import re
from collections.abc import Mapping
from enum import Enum
from typing import Any
from urllib.parse import urlsplit

import attrs

from .._model.secret import Redactor, Secret
from .account import AccountOptions

# Of the options that every account has, those that matter to a process that only accepts.
_OPTIONS = ("on_unknown", "pace", "public_url")
# In case a channel has not declared its credential as a `Secret`, or has it inside a command.
_CREDENTIAL = re.compile(
    "token|secret|passw|passphrase|credential|auth|cookie|key|code|session|header|command|dsn"
    "|(^|_)(pin|pass|pwd)($|_)"
)
_LOGIN = re.compile(r"\S:\S*@|=")
_WITHHELD = "withheld"


def shareable(
    given: Mapping[str, object], options: AccountOptions, own: Any, redact: Redactor
) -> dict[str, object]:
    """`options` and `own`, the channel's settings, were made of what was `given`."""
    shared = {
        name: _safe_value(name, getattr(options, name), redact)
        for name in _OPTIONS
        if name in given
    }
    for field in attrs.fields(type(own)) if own else ():
        value = getattr(own, field.name)
        if field.alias in given and not isinstance(value, Secret):
            safe = _safe_value(field.alias, value, redact) if field.repr else None
            # The channel cannot be built without a required setting, but renders just as well with
            # a placeholder.
            is_needed = safe is None and isinstance(value, str) and field.default is attrs.NOTHING
            shared[field.alias] = _WITHHELD if is_needed else safe
    return {name: value for name, value in shared.items() if value is not None}


def _safe_value(name: str, value: object, redact: Redactor) -> object:
    """The value as it may be shared. None if it may hold a credential."""
    if isinstance(value, bool):
        return value
    if _CREDENTIAL.search(name):
        return None
    match value:
        case Enum():
            return value.value
        case int() | float():
            return value
        case str():
            text = _origin(value) if "://" in value else value
            return text if redact(text) == text and not _LOGIN.search(text) else None
        case list() | tuple() | set() | frozenset():
            items = [_safe_value(name, item, redact) for item in value]
            return None if None in items else items
    return None


def _origin(url: str) -> str:
    """Only the URL's origin, since a credential may be in its login, its path or its query."""
    try:
        parts = urlsplit(url)
        # A password with a slash in it would otherwise pass for a port.
        _ = parts.port
    except ValueError:
        return _WITHHELD
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
