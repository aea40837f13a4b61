"""The settings of an account that may go in the store, for other processes to send with."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import attrs

from .._model.secret import Redactor, Secret

# Of the options that every account has, those that matter to a process that only accepts.
_OPTIONS = ("on_unknown", "public_url")
# In case a channel has not declared its credential as a `Secret`.
_CREDENTIAL = re.compile("token|secret|passw|passphrase|credential|auth|cookie|key|code")


def shareable(values: Mapping[str, object], own: Any, redact: Redactor) -> dict[str, object]:
    """`values` are as they were given, and `own` is the channel's settings made of them."""
    names = [
        field.alias
        for field in (attrs.fields(type(own)) if own else ())
        if field.repr and not isinstance(getattr(own, field.name), Secret)
    ]
    shared: dict[str, object] = {}
    for name in values.keys() & {*_OPTIONS, *names}:
        value = values[name]
        if isinstance(value, bool | float | int):
            shared[name] = value
        elif isinstance(value, str) and redact(value) == value and not _CREDENTIAL.search(name):
            shared[name] = _without_credentials(value)
    return shared


def _without_credentials(value: str) -> str:
    if "://" not in value:
        return value
    url = urlsplit(value)
    return url._replace(netloc=url.netloc.rpartition("@")[2], query="", fragment="").geturl()
