"""A received text with its entities, which hold link targets, quotations and mentions."""

from collections.abc import Iterator, Sequence

from msglife_core.sdk import Identity, Json, words


def in_words(text: str, entities: Sequence[Json]) -> str:
    if not entities:
        return text
    links = _of_type(entities, "text_link")
    quotations = _of_type(entities, "blockquote", "expandable_blockquote")
    if not (links or quotations):
        return text
    units = _utf16(text)
    if not quotations:
        return _with_targets(units, links, 0, len(units))
    passages, done = [], 0
    for start, end in map(_extent, quotations):
        passages.append(_with_targets(units, links, done, start))
        passages.append(words.quote(_with_targets(units, links, max(start, done), end)))
        done = max(end, done)
    passages.append(_with_targets(units, links, done, len(units)))
    return words.join(*(passage.strip("\n") for passage in passages if passage.strip()))


def mentions_of(bot: Identity, text: str, entities: Sequence[Json]) -> Iterator[str]:
    """The words that Telegram took for mentions of the bot. A name in code or a URL is none."""
    units = _utf16(text)
    for entity in _of_type(entities, "mention", "text_mention"):
        mention = _decoded(units, *_extent(entity))
        if names(bot, mention, entity.get("user")):
            yield mention


def names(bot: Identity, mention: str, user: Json) -> bool:
    """Whether a mention, by @name or else of `user`, means the bot."""
    return str(user["id"]) == bot.id if user else mention.lower() == bot.name.lower()


def has_link(entities: Sequence[Json]) -> bool:
    return bool(_of_type(entities, "url", "text_link"))


def _with_targets(units: bytes, links: Sequence[Json], start: int, end: int) -> str:
    pieces, done = [], start
    for link in links:
        first, last = _extent(link)
        if start <= first < end:
            last = min(last, end)
            label = _decoded(units, max(first, done), last)
            pieces += [_decoded(units, done, first), words.link(label, link["url"])]
            done = max(last, done)
    return "".join([*pieces, _decoded(units, done, end)])


def _of_type(entities: Sequence[Json], *types: str) -> list[Json]:
    return sorted((entity for entity in entities if entity["type"] in types), key=_extent)


def _extent(entity: Json) -> tuple[int, int]:
    """Where an entity is in its text's UTF-16 bytes."""
    return 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def _decoded(units: bytes, start: int, end: int) -> str:
    return units[start:end].decode("utf-16-le", "replace")
