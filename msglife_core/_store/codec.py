"""The JSON in which attrs objects are stored. Field names are part of the store's format."""

import json
from typing import Any, TypeVar

import cattrs
from cattrs.gen import override

from .._model.event import Event

T = TypeVar("T")

# A field that has its default is left out, so changing a default needs a migration.
_converter = cattrs.Converter(omit_if_default=True, detailed_validation=False)
# ASCII output is safe in any database, whatever NULs and lone surrogates the text holds.
to_json = json.JSONEncoder(separators=(",", ":")).encode


def dump(value: object) -> str:
    return to_json(_converter.unstructure(value))


def load(text: str, kind: type[T]) -> T:
    return _converter.structure(json.loads(text), kind)


def _without_callback(make: Any) -> Any:
    return lambda kind: make(kind, _converter, callback=override(omit=True))


_converter.register_unstructure_hook_factory(
    lambda kind: kind is Event, _without_callback(cattrs.gen.make_dict_unstructure_fn)
)
_converter.register_structure_hook_factory(
    lambda kind: kind is Event, _without_callback(cattrs.gen.make_dict_structure_fn)
)
