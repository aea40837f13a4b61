"""What a person sent besides plain text, put into words for `Event.text`.

Every channel uses these forms, so that a handler reads one. `docs/inbound.md` shows them.
"""

import re
from collections.abc import Iterable, Sequence

# With these, a name could end its note, or show the text after it in another order.
_NOTE_BREAKERS = str.maketrans(
    "[]", "()", "".join(map(chr, (*range(0x202A, 0x202F), *range(0x2066, 0x206A))))
)
# What shows that a mention has ended: a separator, its own closing bracket, or the start of a
# script that is written without spaces.
_AFTER_MENTION = r"(?:\s*[,，、：]|:(?!\d)|\s|(?<=[>)])|(?<=[!-~])(?=[\u3040-\ud7a3]))\s*"


def join(*pieces: str) -> str:
    """The pieces that are not empty, as paragraphs."""
    return "\n\n".join(filter(None, pieces))


def note(kind: str, *details: object) -> str:
    """One line, such as `[Dice: 🎲, 4]`. A detail that is None or blank is left out."""
    shown = [_one_line(str(detail)) for detail in details if detail is not None]
    line = ": ".join(filter(None, (_one_line(kind), ", ".join(filter(None, shown)))))
    return f"[{line.translate(_NOTE_BREAKERS)}]"


def unsupported(what: str) -> str:
    """For content that the channel cannot give to a handler: `[Not shown: story]`."""
    return note("Not shown", what)


def forward(text: str, author: str | None = None) -> str:
    """Somebody else's message. Without `text`, it says that the attachments are theirs."""
    return _attributed("Forwarded", text, author)


def quote(text: str, author: str | None = None) -> str:
    """Somebody else's words within a message. Those that it answers go in `Event.quoted`."""
    return _attributed("Quoted", text, author)


def link(label: str, url: str) -> str:
    """`label (url)`, or one of the two if the other adds nothing."""
    url = _one_line(url)
    if not url or (label and label in (url, url.partition(":")[2].removeprefix("//"))):
        return label
    return f"{label} ({url})" if label.strip() else url


def sticker(*descriptions: str | None) -> str:
    """A sticker, by whatever the platform knows of it: an emoji, a name, keywords."""
    return note("Sticker", *descriptions)


def location(
    latitude: float, longitude: float, name: str | None = None, address: str | None = None
) -> str:
    """A place on the map, in degrees."""
    degrees = (f"{float(angle):.6f}".rstrip("0").rstrip(".") for angle in (latitude, longitude))
    return note("Location", name, address, "latitude {}, longitude {}".format(*degrees))


def contact(name: str, *details: str | None) -> str:
    """A person's card. The details are phone numbers, addresses and the like."""
    return note("Contact", name, *details)


def poll(question: str, options: Iterable[str]) -> str:
    """A poll, with a line for each option."""
    return "\n".join([note("Poll", question), *(f"- {_one_line(option)}" for option in options)])


def table(rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table, whose first row is the heading."""
    cells = [[_one_line(cell).replace("|", r"\|") for cell in row] for row in rows]
    if not any(cells):
        return ""
    width = max(map(len, cells))
    # Markdown fills a short row, but cuts one that is longer than the heading.
    heading = cells[0] + [""] * (width - len(cells[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, ["---"] * width, *cells[1:]))


def without_mention(text: str, *spellings: str | None) -> str:
    """Cut a leading mention of the bot, so that `@bot /stop` is `/stop`.

    `spellings` are the ways in which the bot's name may stand there, in either case. The
    mention stays if it is all there is, since a handler never gets an empty turn.
    """
    for spelling in filter(None, spellings):
        if mention := re.match(rf"\s*{re.escape(spelling)}{_AFTER_MENTION}", text, re.IGNORECASE):
            return text[mention.end() :] or text
    return text


def _attributed(verb: str, text: str, author: str | None) -> str:
    heading = note(f"{verb} from {author}" if author else verb)
    # `splitlines` knows every character that a reader might take for the end of a line.
    return "\n".join([heading, *(f"> {line}" if line else ">" for line in text.splitlines())])


def _one_line(text: str) -> str:
    return " ".join(text.split())
