"""The HTML of a person's message, as words. Only it has their links, tables and forwards."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from attrs import Factory, define, frozen

from msglife_core.sdk import words

_DEEPEST = 40
_VOID = {"br", "hr", "img", "col", "wbr", "input", "meta", "source"}
_LINES = {"p", "div", "li", "tr", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
# These stand for the edges of elements until the text is whole, when neighbours merge.
_LINE, _PARAGRAPH = "\0", "\1"
_GAP = re.compile(f"[ {_LINE}{_PARAGRAPH}]+")
_NO_EDGES = str.maketrans("", "", _LINE + _PARAGRAPH)
_SOURCE_LINES = str.maketrans("\r\n", "  ")


@frozen
class Quote:
    """An earlier message that this one answers."""

    id: str
    text: str
    author: str | None


@define
class _Element:
    """A tag with what it holds."""

    tag: str
    attributes: dict[str, str] = Factory(dict)
    children: list["_Element | str"] = Factory(list)

    @property
    def kind(self) -> str:
        """What Teams means by it, such as `Mention` for `http://schema.skype.com/Mention`."""
        return self.attributes.get("itemtype", "").rpartition("/")[2]

    def within(self, *tags: str) -> Iterator["_Element"]:
        """The outermost elements below it that have one of these tags."""
        for child in self.children:
            if isinstance(child, _Element):
                yield from [child] if child.tag in tags else child.within(*tags)

    def characters(self) -> str:
        inner = (c if isinstance(c, str) else c.characters() for c in self.children)
        return "\n" if self.tag == "br" else "".join(inner)


class _Parser(HTMLParser):
    """Builds a tree of limited depth. What lies deeper joins the deepest element."""

    def __init__(self) -> None:
        super().__init__()
        self.open = [_Element("")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: (value or "").translate(_NO_EDGES) for name, value in attrs}
        element = _Element(tag, attributes)
        self._add(element)
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        for depth in range(len(self.open) - 1, 0, -1)[:_DEEPEST]:
            if self.open[depth].tag == tag:
                del self.open[depth:]
                return

    def handle_data(self, data: str) -> None:
        self._add(data.translate(_NO_EDGES))

    def _add(self, child: _Element | str) -> None:
        self.open[min(len(self.open) - 1, _DEEPEST)].children.append(child)


class HtmlText:
    """Reads `html` at once."""

    def __init__(self, html: str) -> None:
        self.quotes: list[Quote] = []
        self.pictures: list[str] = []
        """The format of each pasted picture, such as `png`, or an empty string."""
        self.emoji_urls: set[str] = set()
        """Teams lists these among the attachments too."""
        parser = _Parser()
        parser.feed(html)
        parser.close()
        self.text = self._whole(parser.open[0])

    def _whole(self, element: _Element) -> str:
        text = _GAP.sub(_merged, self._inner(element)).replace("\N{NO-BREAK SPACE}", " ")
        return "\n".join(line.rstrip(" ") for line in text.split("\n")).strip()

    def _inner(self, element: _Element) -> str:
        return "".join(
            child.translate(_SOURCE_LINES) if isinstance(child, str) else self._read(child)
            for child in element.children
        )

    def _read(self, element: _Element) -> str:
        match element.tag, element.kind:
            case ("at", _) | (_, "Mention"):
                return f"@{element.characters()}"
            case "blockquote", "Reply":
                self._note_quote(element)
                return _LINE
            case "blockquote", "Forward":
                return _paragraph(words.forward(self._whole(element)))
            case "blockquote", _:
                return _paragraph(words.quote(self._whole(element)))
            case ("img" | "emoji", _):
                return self._picture(element)
            case "a", _:
                return words.link(self._inner(element), element.attributes.get("href", ""))
            case ("pre" | "codeblock", _):
                return _paragraph(f"```\n{element.characters().strip(chr(10))}\n```")
            case "code", _:
                return f"`{self._inner(element)}`"
            case ("s" | "strike" | "del", _):
                return f"~~{self._inner(element)}~~"
            case "table", _:
                rows = (row.within("td", "th") for row in element.within("tr"))
                return _paragraph(words.table([list(map(self._whole, row)) for row in rows]))
            case ("ul" | "ol", _):
                return _LINE + _LINE.join(self._items(element)) + _LINE
            case "br", _:
                return "\n"
        inner = self._inner(element)
        return _LINE + inner + _LINE if element.tag in _LINES else inner

    def _items(self, element: _Element) -> Iterator[str]:
        start = element.attributes.get("start", "")
        number = int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
        for child in element.children:
            if isinstance(child, str) or child.tag != "li":
                yield self._whole(_Element("", children=[child]))
                continue
            marker = f"{number}." if element.tag == "ol" else "-"
            yield f"{marker} {self._whole(child)}".replace("\n", "\n  ")
            number += 1

    def _picture(self, element: _Element) -> str:
        attributes = element.attributes
        label, url = attributes.get("alt", ""), attributes.get("src", "")
        if element.tag == "emoji" or element.kind == "Emoji":
            self.emoji_urls.add(url)
            return label or words.note("Emoji", attributes.get("title"))
        if element.kind == "Sticker":
            return words.sticker(label)
        if element.kind == "Giphy":
            return words.note("GIF", label, url)
        self.pictures.append(attributes.get("itemscope", ""))
        return _LINE

    def _note_quote(self, element: _Element) -> None:
        parts = {e.attributes.get("itemprop"): e for e in element.within("strong", "p", "span")}
        author = parts["mri"].characters() if "mri" in parts else None
        text = self._whole(parts.get("preview", element))
        self.quotes.append(Quote(element.attributes.get("itemid", ""), text, author))


def _paragraph(text: str) -> str:
    return _PARAGRAPH + text + _PARAGRAPH


def _merged(gap: re.Match[str]) -> str:
    return "\n\n" if _PARAGRAPH in gap[0] else "\n" if _LINE in gap[0] else gap[0]
