"""Text as a message object: plain, or with placeholders where it mentions people."""

from itertools import accumulate

from msglife_core.sdk import Json, RichText, Span, Style, utf16_length

_MOST_UNITS = 5000
_MOST_MENTIONS = 20
_ESCAPES = str.maketrans({"{": "{{", "}": "}}"})


def encode(text: RichText) -> Json:
    mentions = [span for span in text.spans if span.style is Style.MENTION]
    if not mentions:
        return {"type": "text", "text": text.plain()}
    pieces, substitution = [character.translate(_ESCAPES) for character in text.text], {}
    for number, span in enumerate(mentions):
        pieces[span.start : span.end] = [f"{{m{number}}}", *[""] * (span.end - span.start - 1)]
        person = {"type": "user", "userId": span.value}
        substitution[f"m{number}"] = {"type": "mention", "mentionee": person}
    at = [0, *accumulate(map(len, pieces))]
    spans = [Span(s.style, at[s.start], at[s.end], s.value.translate(_ESCAPES)) for s in text.spans]
    template = RichText("".join(pieces), tuple(spans)).plain()
    return {"type": "textV2", "text": template, "substitution": substitution}


def fits(message: Json) -> bool:
    is_short = utf16_length(message["text"]) <= _MOST_UNITS
    return is_short and len(message.get("substitution", ())) <= _MOST_MENTIONS
