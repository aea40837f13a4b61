"""Teams knows a reaction by a name of its own, which cannot be derived from the emoji."""

import re

from msglife_core.sdk import InvalidMessage

_NAMES = {
    "👍": "like",
    "👎": "no",
    "❤": "heart",
    "😆": "laugh",
    "😮": "surprised",
    "😢": "sad",
    "😡": "angry",
    "👀": "1f440_eyes",
    "✅": "2705_whiteheavycheckmark",
    "❌": "274c_crossmark",
    "🔥": "fire",
    "🚀": "launch",
    "📌": "1f4cc_pushpin",
}
_EMOJI = {name: emoji for emoji, name in _NAMES.items()} | {"heart": "❤️"}
_WITH_CODE_POINT = re.compile(r"(1f[0-9a-f]{3}|2[0-9a-f]{3})_[a-z0-9]+")


def name_of(emoji: str) -> str:
    if re.fullmatch(r"[a-z0-9_-]+", emoji):
        return emoji
    if name := _NAMES.get(emoji.rstrip("\N{VARIATION SELECTOR-16}")):
        return name
    raise InvalidMessage(
        f"Give Teams' name for that reaction, such as 1f440_eyes, or one of {' '.join(_NAMES)}."
    )


def emoji_of(name: str) -> str:
    """Without any skin tone. One that is known only by its name is `:name:`."""
    name = re.sub("-tone[1-5]$", "", name)
    if found := _WITH_CODE_POINT.fullmatch(name):
        return chr(int(found[1], 16))
    return _EMOJI.get(name, f":{name}:")
