"""Application commands: the menu that is registered, and a use of one as `/name arguments`."""

import json
from collections.abc import Iterable, Iterator, Mapping

from attrs import evolve

from msglife_core.sdk import Event, Json

from . import content

_SLASH, _ON_A_USER, _ON_A_MESSAGE = 1, 2, 3
_SUBCOMMANDS, _STRING, _ATTACHMENT = (1, 2), 3, 11
_TAGS = {6: "<@{}>", 7: "<#{}>", 8: "<@&{}>"}
# Discord lets nothing be typed after a command that has no option.
_ARGUMENTS = {"type": _STRING, "name": "text", "description": "Anything to add", "required": False}


def menu(commands: Mapping[str, str]) -> list[Json]:
    return [
        {"type": _SLASH, "name": name, "description": description, "options": [_ARGUMENTS]}
        for name, description in commands.items()
    ]


def with_content(event: Event, command: Json) -> Event:
    """It reads commands that were registered elsewhere too, whatever their options."""
    resolved = command.get("resolved") or {}
    words = [f"/{command['name']}", *_arguments(command.get("options") or ())]
    subject = {"attachments": [*resolved.get("attachments", {}).values()]}
    if command.get("type") == _ON_A_USER:
        words.append(f"<@{command['target_id']}>")
    elif command.get("type") == _ON_A_MESSAGE:
        subject = resolved["messages"][command["target_id"]]
    quoted, media = content.read(subject)
    return evolve(event, text=" ".join(words), quoted=quoted, media=media)


def _arguments(options: Iterable[Json]) -> Iterator[str]:
    for option in options:
        kind = option["type"]
        if kind in _SUBCOMMANDS:
            yield option["name"]
            yield from _arguments(option.get("options") or ())
        elif kind != _ATTACHMENT:
            value = option["value"]
            yield _TAGS.get(kind, "{}").format(
                value if isinstance(value, str) else json.dumps(value)
            )
