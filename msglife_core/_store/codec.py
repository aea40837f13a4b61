"""The JSON in which attrs objects are stored. Field names are part of the store's format."""

import json
from typing import Any, TypeVar

import cattrs
import orjson
from cattrs.fns import identity
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from .._model.event import Event, Media
from .._model.intent import Progress
from .._model.part import File, Part, Prepared

T = TypeVar("T")

# A field that has its default is left out, so changing a default needs a migration.
_converter = cattrs.Converter(omit_if_default=True, detailed_validation=False)
_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode
_decode = json.JSONDecoder().raw_decode

_ONLY_JSON = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME

_AS_IT_IS = override(unstruct_hook=identity, struct_hook=lambda value, _: value)
_OVERRIDES: dict[type, dict[str, Any]] = {
    Event: {"callback": override(omit=True), "raw": _AS_IT_IS, "route": _AS_IT_IS},
    Media: {"ref": _AS_IT_IS},
    Part: {"route": _AS_IT_IS},
    Prepared: {"data": _AS_IT_IS},
    Progress: {"history": override(rename="story")},
}
_converter.register_unstructure_hook_factory(
    lambda kind: kind in _OVERRIDES,
    lambda kind: make_dict_unstructure_fn(
        kind, _converter, _cattrs_omit_if_default=True, **_OVERRIDES[kind]
    ),
)
_converter.register_structure_hook_factory(
    lambda kind: kind in _OVERRIDES,
    lambda kind: make_dict_structure_fn(kind, _converter, **_OVERRIDES[kind]),
)
# cattrs makes several calls for each of these, and most fields are one.
_converter.register_unstructure_hook(str | None, identity)
_converter.register_unstructure_hook(float | None, identity)
_converter.register_structure_hook(float | None, lambda n, _: None if n is None else float(n))
_converter.register_structure_hook(str | None, lambda text, _: None if text is None else str(text))
_converter.register_unstructure_hook_func(
    lambda kind: kind is tuple, lambda items: list(map(_converter.unstructure, items))
)
# What a subclass of `File` adds is not stored.
_converter.register_unstructure_hook(
    File, make_dict_unstructure_fn(File, _converter, _cattrs_omit_if_default=True)
)


def to_json(value: object) -> str:
    """Safe in any database: a lone surrogate is written as an escape, as a NUL is."""
    text = _encode(value)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def dump(value: object) -> str:
    plain = _converter.unstructure(value)
    try:
        text = orjson.dumps(plain, option=_ONLY_JSON).decode()
    except TypeError:
        return to_json(plain)
    # orjson writes an infinite number as null.
    return to_json(plain) if "null" in text else text


def load(text: str, kind: type[T]) -> T:
    return _converter.structure(_decode(text)[0], kind)
