"""From what people write in a file or the environment to attrs settings."""

import difflib
import re
import types
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, TypeVar, Union, get_args, get_origin

import attrs
import cattrs

from .._model.errors import AddressError, ConfigError
from .._model.secret import Secret

T = TypeVar("T")

_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def variable_for(account: str, key: str) -> str:
    return re.sub(r"\W", "_", f"MSGLIFE_{account}_{key}").upper()


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of an error's sentence: the nearest known word, or else all of them."""
    known = sorted(known)
    if near := difflib.get_close_matches(word.lower(), known, n=1):
        return f"; did you mean {near[0]!r}?"
    return f"; there {'are' if len(known) > 1 else 'is'} {', '.join(known)}." if known else "."


def with_full_stop(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def keys_of(settings_class: type | None) -> list[str]:
    return [field.alias for field in attrs.fields(settings_class)] if settings_class else []


def structure(settings_class: type[T], values: Mapping[str, object], account: str) -> T:
    """Build it from those `values` that it has fields for. A missing `Secret` is left empty."""
    arguments = {}
    attrs_class: Any = settings_class
    for field in attrs.fields(attrs.resolve_types(attrs_class)):
        if field.alias in values:
            arguments[field.alias] = _convert(values[field.alias], field, account)
        elif field.type is Secret and field.default is attrs.NOTHING:
            arguments[field.alias] = Secret()
        elif field.default is attrs.NOTHING:
            raise ConfigError(missing(account, field.alias))
    try:
        return settings_class(**arguments)
    except (ValueError, TypeError) as error:
        sentence = str(error.args[0]).rstrip(".")
        raise ConfigError(f"Account {account}: {sentence}.") from None


def missing(account: str, key: str) -> str:
    return (
        f"Account {account} has no {key}; set it under [channels.{account}] "
        f"or in {variable_for(account, key)}."
    )


def _convert(value: object, field: "attrs.Attribute[Any]", account: str) -> object:
    kind: Any = field.type or Any
    if get_origin(kind) in (Union, types.UnionType):
        choices = [choice for choice in get_args(kind) if choice is not types.NoneType]
        if value is None or len(choices) > 1:
            return value
        [kind] = choices
    if get_origin(kind) in (list, tuple, set, frozenset) and isinstance(value, str | int):
        # As the environment gives a list, and as people write a list of one.
        value = [item.strip() for item in str(value).split(",") if item.strip()]
    try:
        return _converter.structure(value, kind)
    except (ValueError, TypeError, KeyError, OverflowError):
        # The value is not shown, since it may be a secret under the wrong key.
        raise ConfigError(f"Account {account}: {field.alias} must be {_expected(kind)}.") from None


def _expected(kind: Any) -> str:
    if isinstance(kind, type) and issubclass(kind, Enum):
        return "one of " + ", ".join(str(member.value) for member in kind)
    if get_origin(kind) in (list, tuple, set, frozenset):
        return "a list of strings"
    names = {bool: "true or false", int: "a whole number", float: "a number"}
    return names.get(kind, "a string" if kind in (str, Secret) else "of another type")


def _text(value: object, _: object) -> str:
    # Ids are often typed as numbers.
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise TypeError
    return str(value).strip()


_converter = cattrs.Converter(detailed_validation=False)
_converter.register_structure_hook_func(lambda kind: kind is str, _text)
_converter.register_structure_hook(bool, lambda value, _: _BOOLEANS[str(value).strip().lower()])
_converter.register_structure_hook(
    Secret, lambda value, _: value if isinstance(value, Secret) else Secret(_text(value, str))
)


def no_such_account(name: str, known: Iterable[str]) -> AddressError:
    hint = did_you_mean(name, known)
    if not hint.endswith("?") and name.isidentifier():
        places = f"under [channels.{name}] or in {variable_for(name, '')}* variables"
        hint = f"{hint[:-1]}, so configure it {places}."
    elif name.lstrip("+-").isdigit():
        hint += f" If that is a chat's id, put its account before it: ACCOUNT:{name}"
    return AddressError(f"No account is named {name!r}{hint}")
