"""Where people's code fences differ from CommonMark's: they nest, or are only ornament."""

import re
from collections.abc import Iterator, MutableMapping
from itertools import takewhile
from typing import Any

_MAX_DEPTH = 4
_TILDES_WITHOUT_LANGUAGE = re.compile(r"~{3,}+(?!\w[^~\n]*+$)(.*)", re.MULTILINE)
_BARE_TILDES = re.compile(r"(?<!~)~{3,}+[ \t\r]*+$", re.MULTILINE)


def is_ornament(source: str, position: int, memo: MutableMapping[str, Any]) -> bool:
    """Whether tildes begin here that frame a title, or are a border that nothing closes.

    `memo` is shared by the calls for one source, which is then searched only once.
    """
    if not (line := _TILDES_WITHOUT_LANGUAGE.match(source, position)):
        return False
    if "last_tildes" not in memo:
        places = (each.start() for each in _BARE_TILDES.finditer(source))
        memo["last_tildes"] = max(places, default=0)
    return memo["last_tildes"] < line.end() or "~" in line[1]


def end_of_nested(fences: Iterator[tuple[int, str]]) -> int | None:
    """Return the place of the fence that closes a block, if a fence with a language nests in it.

    `fences` gives the place and the language of each later fence that is long enough to close
    the block. The result is None if nothing nests, or if the fences would then not balance.
    """
    depth, has_nested = 1, False
    for place, language in fences:
        depth += 1 if language else -1
        has_nested |= bool(language)
        if depth > _MAX_DEPTH:  # Fences left unclosed, one after another.
            return None
        if depth == 0:
            # An odd number of bare fences after it would leave a block open.
            bare = takewhile(lambda fence: not fence[1], fences)
            return place if has_nested and sum(1 for _ in bare) % 2 == 0 else None
    return None
