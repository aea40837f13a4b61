"""Teams takes a reaction by a name of its own, which cannot be derived from the emoji."""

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
    "🚀": "launch",
    "📌": "1f4cc_pushpin",
}


def name_of(emoji: str) -> str:
    if re.fullmatch(r"[a-z0-9_-]+", emoji):
        return emoji
    if name := _NAMES.get(emoji.rstrip("\N{VARIATION SELECTOR-16}")):
        return name
    raise InvalidMessage(
        f"Give Teams' name for that reaction, such as 1f440_eyes, or one of {' '.join(_NAMES)}."
    )
