"""Text as Telegram takes it: literal characters, with entities laid over them.

No parse mode is used, so nothing in the text can be read as markup.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from attrs import Factory, define

from msglife_core.sdk import Json, Node, RichText, Style, utf16_length
from msglife_core.sdk.text import with_links, with_spoilers

MAX_TEXT = 4096
MAX_CAPTION = 1024
MAX_ENTITIES = 100

_EMPHASIS = {
    Style.BOLD: "bold",
    Style.HEADING: "bold",
    Style.ITALIC: "italic",
    Style.STRIKE: "strikethrough",
    Style.SPOILER: "spoiler",
}
# Any other target, even http://localhost, makes Telegram refuse the whole message.
_LINKABLE = re.compile(r"https?://[^\s/?#.]+(\.[^\s/?#.]+)+([/?#]\S*)?", re.IGNORECASE)
# A bare URL is linked only if Telegram is sure to take it, since it has no plainer form.
_WELL_FORMED = re.compile(
    r"https?://(?:[a-z0-9-]{1,63}\.){1,3}[a-z]{2,24}(?::[1-9][0-9]{0,3})?(?![^/?#])",
    re.IGNORECASE | re.ASCII,
)
# A URL is matched only to step over it, since an @ in its path pings nobody. A name may go
# on in the next run of text, under another style, or past a character that Telegram removes.
_URL_OR_MENTION = re.compile(
    r"\bhttps?://(?:[a-z0-9]+(?:-+[a-z0-9]+)*\.)+[a-z]{2,}/[!#-;=?-~]*"
    r"|(?P<mention>(?<!\w)@(?:[A-Za-z0-9_]{2,}"
    r"|[A-Za-z0-9_]?(?=\Z|[\r\u2028-\u202e\u030a\u0333\u033f])))"
)


@define
class Body:
    """A message's text or caption."""

    text: str
    entities: list[Json] = Factory(list)

    def fits(self, *, caption: bool) -> bool:
        # Telegram counts code points. UTF-16 units are never fewer, so they are safe either way.
        limit = MAX_CAPTION if caption else MAX_TEXT
        return len(self.entities) <= MAX_ENTITIES and utf16_length(self.text) <= limit

    def as_text(self) -> dict[str, Json]:
        return self._fields("text", "entities")

    def as_caption(self) -> dict[str, Json]:
        return self._fields("caption", "caption_entities")

    def _fields(self, text: str, entities: str) -> dict[str, Json]:
        return {text: self.text, entities: self.entities} if self.entities else {text: self.text}


def is_linkable(url: str) -> bool:
    return _LINKABLE.fullmatch(url) is not None


def encode(text: RichText, *, mentions: bool) -> Body:
    # Telegram finds URLs itself, but takes CJK punctuation and what follows it for their path.
    text = with_links(with_spoilers(text), only_run_on=True)
    if not text.spans and (mentions or "@" not in text.text):
        return Body(text.text)
    writer = _Writer(mentions)
    writer.write(text.tree())
    return Body("".join(writer.pieces), writer.entities)


@define
class _Writer:
    """Lays entities out as Telegram stores them, so that their number is the one it caps.

    There, emphasis is cut wherever another entity begins or ends, and never covers code.
    """

    mentions: bool
    pieces: list[str] = Factory(list)
    entities: list[Json] = Factory(list)
    _offset: int = 0

    def write(
        self, nodes: list[Node | str], emphasis: tuple[str, ...] = (), *, in_link: bool = False
    ) -> None:
        for node in nodes:
            if isinstance(node, str):
                self._prose(node, emphasis, may_ping=self.mentions or in_link)
            elif kind := _EMPHASIS.get(node.style):
                inner = emphasis if kind in emphasis else (*emphasis, kind)
                self.write(node.children, inner, in_link=in_link)
            elif in_link:
                # Given code inside a link, Telegram drops one of the two.
                self.write(node.children, emphasis, in_link=True)
            elif node.style is Style.LINK:
                self._link(node, emphasis)
            elif node.style is Style.MENTION and node.value.startswith("-"):
                self.write(node.children, emphasis)  # It is a chat, which nothing can notify.
            elif node.style is Style.MENTION:
                user = {"id": int(node.value), "is_bot": False, "first_name": node.text}
                with self._entity("text_mention", user=user):
                    self.write(node.children, emphasis, in_link=True)
            elif node.style is Style.QUOTE:
                with self._entity("blockquote"):
                    self.write(node.children, emphasis)
            elif "spoiler" in emphasis:
                # Telegram cannot hide code, so there the spoiler wins.
                self.write(node.children, emphasis)
            else:
                self._code(node)

    def _link(self, node: Node, emphasis: tuple[str, ...]) -> None:
        url = node.value
        if _WELL_FORMED.match(url) if node.text == url else is_linkable(url):
            with self._entity("text_link", url=url):
                self.write(node.children, emphasis, in_link=True)
        else:
            self.write(node.spelt_out(), emphasis)

    def _code(self, node: Node) -> None:
        if node.style is Style.CODE:
            self._run(node.text, ("code",))
            return
        with self._entity("pre", **({"language": node.value} if node.value else {})):
            # Telegram would turn each tab into a single space.
            self._run(node.text.expandtabs(4))

    def _prose(self, text: str, emphasis: tuple[str, ...], *, may_ping: bool) -> None:
        position = 0
        if not may_ping and "@" in text:
            # Telegram has no switch for mentions, but it looks for none in code.
            for match in _URL_OR_MENTION.finditer(text):
                if mention := match["mention"]:
                    self._run(text[position : match.start()], emphasis)
                    self._run(mention, ("code",))
                    position = match.end()
        self._run(text[position:], emphasis)

    def _run(self, text: str, kinds: tuple[str, ...] = ()) -> None:
        if length := utf16_length(text):
            self.entities += ({"type": k, "offset": self._offset, "length": length} for k in kinds)
            self.pieces.append(text)
            self._offset += length

    @contextmanager
    def _entity(self, kind: str, **details: Json) -> Iterator[None]:
        start = self._offset
        entity: dict[str, Json] = {"type": kind, "offset": start, **details}
        self.entities.append(entity)
        yield
        entity["length"] = self._offset - start
