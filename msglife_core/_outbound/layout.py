"""Dividing what is to be said into parts, one for each platform call."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from attrs import evolve

from .._model.errors import InvalidMessage
from .._model.message import MediaKind
from .._model.part import DUPLICATE_MARK, File, Operation, Part
from .._model.profile import MediaMode
from .._model.richtext import RichText, Style
from .._plugins.channel import Channel
from .._text.clean import is_blank
from .._text.split import split

PARAGRAPH_BREAK = RichText("\n\n")
_MARK_ALONE = RichText(DUPLICATE_MARK)
_MARK_BELOW = RichText(f"\n{DUPLICATE_MARK}")


def lay_out(whole: Part, channel: Channel, *, room_for_mark: bool) -> list[Part]:
    """Text, then files, then the poll. The reply goes on the first, the buttons on the last."""

    def fits(text: RichText, caption: bool = False, has_buttons: bool = False) -> bool:
        text = text + _MARK_BELOW if room_for_mark else text
        return channel.fits(text, mentions=whole.mentions, caption=caption, has_buttons=has_buttons)

    if not whole.files and not whole.poll:
        pieces = split(whole.text, fits)
        if pieces and whole.buttons:
            pieces[-1:] = split(pieces[-1], partial(fits, has_buttons=True))
        if not pieces or (len(pieces) == 1 and pieces[0] is whole.text):
            return [whole]
        return _spread(whole, _visible(pieces) or [Part(text=pieces[0])])

    contents = [Part(files=album) for album in _albums(whole, channel)]
    has_buttons = bool(whole.buttons) and len(contents) == 1 and not whole.poll
    takes_caption = contents and whole.text and channel.profile.captions
    if takes_caption and fits(whole.text, caption=True, has_buttons=has_buttons):
        contents[0] = evolve(contents[0], text=whole.text)
    elif whole.text:
        contents[:0] = _visible(split(whole.text, fits))
    if whole.poll:
        contents.append(Part(poll=whole.poll))
    return _spread(whole, contents)


def fall_back(refused: Part, channel: Channel, *, room_for_mark: bool) -> list[Part]:
    """The refused part in its plainest form, or nothing if it is in that form already."""
    if refused.is_fallback:
        return []
    text = quoting(refused.quote, refused.text) if refused.quote else refused.text
    files = refused.files
    if channel.profile.media_mode is MediaMode.UPLOAD:
        files = tuple(evolve(file, kind=MediaKind.FILE) for file in files)
    plain = evolve(refused, text=RichText(text.plain()), quote=None, files=files)
    if plain == refused:
        return []
    parts = lay_out(evolve(plain, is_fallback=True), channel, room_for_mark=room_for_mark)
    return [evolve(part, reply_to=refused.reply_to) for part in parts]


def quoting(quote: str, text: RichText) -> RichText:
    passage = RichText.styled(quote, Style.QUOTE)
    return passage + PARAGRAPH_BREAK + text if text else passage


def with_mark(part: Part) -> Part:
    if part.poll:
        question = f"{part.poll.question} {DUPLICATE_MARK}"
        return evolve(part, poll=evolve(part.poll, question=question))
    return evolve(part, text=part.text + _MARK_BELOW if part.text else _MARK_ALONE)


def can_mark(part: Part, channel: Channel, conversation: str) -> bool:
    if part.operation is not Operation.SEND or (part.files and not channel.profile.captions):
        return False
    marked = with_mark(part)
    try:
        channel.validate(marked, conversation)
    except InvalidMessage:
        return False
    return channel.fits(
        marked.text,
        mentions=part.mentions,
        caption=bool(part.files),
        has_buttons=bool(part.buttons),
    )


def markable(parts: Sequence[Part], channel: Channel, conversation: str) -> tuple[int, ...]:
    """The serials of those that can carry the mark."""
    return tuple(part.serial for part in parts if can_mark(part, channel, conversation))


def _visible(pieces: list[RichText]) -> list[Part]:
    """A cut can leave invisible characters on their own, which would be an empty bubble."""
    return [Part(text=piece) for piece in pieces if not is_blank(piece.text)]


def _albums(whole: Part, channel: Channel) -> list[tuple[File, ...]]:
    albums: list[tuple[File, ...]] = []
    carries_buttons = (whole.buttons or whole.native) and not whole.poll
    last_goes_alone = carries_buttons and not channel.profile.buttons_on_albums
    for number, file in enumerate(whole.files, start=1):
        goes_alone = last_goes_alone and number == len(whole.files)
        if albums and not goes_alone and channel.fits_album((*albums[-1], file)):
            albums[-1] += (file,)
        else:
            albums.append((file,))
    return albums


def _spread(whole: Part, contents: list[Part]) -> list[Part]:
    parts = [evolve(whole, text=c.text, files=c.files, poll=c.poll) for c in contents]
    # Text that an edit has no room for follows as new messages.
    parts[1:] = [
        evolve(part, operation=Operation.SEND, target=None, reply_to=None, quote=None)
        for part in parts[1:]
    ]
    parts[:-1] = [evolve(part, buttons=(), native={}) for part in parts[:-1]]
    return parts
