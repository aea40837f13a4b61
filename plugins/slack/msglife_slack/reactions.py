"""Slack takes a reaction by its name, never as the emoji itself."""

import re
from functools import cache

from msglife_core.sdk import InvalidMessage

_NAME = re.compile(r":?([\w+'-]+(?:::skin-tone-[2-6])?):?")
_TONES = "🏻🏼🏽🏾🏿"
_AS_EMOJI = "\N{VARIATION SELECTOR-16}"
_MODIFIERS = dict.fromkeys(map(ord, _TONES + _AS_EMOJI))


def name_of(emoji: str) -> str:
    """Takes "👍", "+1" or ":+1:", and the names of a workspace's own emoji."""
    if not emoji.isascii() and (name := _names().get(emoji.translate(_MODIFIERS))):
        tones = (number for number, tone in enumerate(_TONES, start=2) if tone in emoji)
        return f"{name}::skin-tone-{tone}" if (tone := next(tones, None)) else name
    if named := _NAME.fullmatch(emoji):
        return named[1]
    raise InvalidMessage(f'Slack has no known name for {emoji!r}; give one, such as "thumbsup".')


def emoji_of(name: str) -> str:
    """The character, or `:name:` for an emoji of the workspace's own."""
    from emoji_data_python import emoji_short_names  # type: ignore[import-untyped]

    base, _, tone = name.partition("::skin-tone-")
    if not (emoji := emoji_short_names.get(base.replace("-", "_"))):
        return f":{name}:"
    plain = str(emoji.char)
    return plain[0] + _TONES[int(tone) - 2] + plain[1:].removeprefix(_AS_EMOJI) if tone else plain


@cache
def _names() -> dict[str, str]:
    # Imported late, because it loads its whole table.
    from emoji_data_python import emoji_data

    return {e.char.replace(_AS_EMOJI, ""): e.short_name for e in emoji_data if e.short_name}
