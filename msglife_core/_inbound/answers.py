"""How a question's buttons are labelled, and which event answers which question."""

from collections.abc import Mapping, Sequence
from itertools import compress

from attrs import evolve

from .._model.event import Event, EventKind, Media
from .._model.message import Button
from .._store import codec
from .._store.inbox import Entry
from .._store.questions import LATEST_CONSIDERED, Asked, Choice, Question, Reply, tag_of
from .grouping import Gathering

ANSWER_PREFIX = "msglife-ask:"


def buttons_for(question: Question) -> list[Button]:
    """Their values name the question, so that a click on an old one answers nothing."""
    tag = tag_of(question.key)
    return [Button(c.label, f"{ANSWER_PREFIX}{tag}:{n}") for n, c in enumerate(question.choices)]


def clicked_tag(event: Event) -> str | None:
    """The tag of the question whose button this is."""
    if event.kind is EventKind.CLICK and event.text.startswith(ANSWER_PREFIX):
        return ascii(event.text.removeprefix(ANSWER_PREFIX).partition(":")[0])[1:-1]
    return None


def reply_in(entry: Entry, question: Question, now: float) -> Reply | None:
    """The choice that was clicked, or whose label or number was typed, or else any free text."""
    event = entry.event
    if chosen := _choice_in(event, question):
        return Reply(chosen.label, chosen.value, event.sender, event.media)
    if question.free_text and event.kind is EventKind.MESSAGE:
        gathering = Gathering(sender=event.sender, thread=event.thread)
        return _free_text(event.text, event.media, gathering, entry, now)
    return None


def extended(reply: Reply, entry: Entry, now: float) -> Reply | None:
    """The reply with the event added, if that is more of its long text or its album."""
    event = entry.event
    gathering = codec.load(reply.gathering, Gathering) if reply.gathering else None
    if gathering is None or not gathering.takes(event, entry.received_at):
        return None
    joint = "\n" if reply.label and event.text and not gathering.continues else ""
    text, media = reply.label + joint + event.text, reply.media + event.media
    return _free_text(text, media, gathering, entry, now)


def _free_text(
    text: str, media: tuple[Media, ...], gathering: Gathering, last: Entry, now: float
) -> Reply:
    gathering = gathering.with_event(last.event, last.received_at)
    # The label keeps the gap that may end a piece of a long text.
    reply = Reply(text, text.strip(), gathering.sender, media)
    if quiet := gathering.quiet_needed(0):
        return evolve(reply, gathering=codec.dump(gathering), complete_at=now + quiet)
    return reply


def _choice_in(event: Event, question: Question) -> Choice | None:
    """Words that could mean two choices mean neither."""
    said, labels = event.text.strip(), [choice.label.strip() for choice in question.choices]
    if event.kind is EventKind.CLICK:
        readings = [[button.value == said for button in buttons_for(question)]]
    else:
        readings = [
            [label == said for label in labels],
            [label.casefold() == said.casefold() for label in labels],
            [str(number + 1) == said for number in range(len(labels))],
        ]
    for matches in readings:
        if meant := set(compress(question.choices, matches)):
            return meant.pop() if len(meant) == 1 else None
    return None


def meant_by(
    event: Event,
    in_its_thread: Sequence[Asked],
    in_main_line: Sequence[Asked],
    message_ids: Mapping[str, Sequence[str]],
) -> list[Asked]:
    """The open questions that a typed message could be meant for, the likeliest first."""
    named = [
        asked
        for asked in (*in_its_thread, *in_main_line)
        if {event.reply_to, event.thread}.intersection(message_ids.get(asked.tag, ()))
    ]
    if named:
        return named
    # Some platforms make each message in the main line the start of a thread of its own.
    nearby = [*in_its_thread, *(in_main_line if event.thread == event.message_id else ())]
    theirs = [asked for asked in nearby if event.sender.id in asked.question.who]
    # Among several people's requests, a bare "yes" must not approve just any one.
    is_ambiguous = len(theirs) > 1 or len(nearby) >= LATEST_CONSIDERED
    return [asked for asked in theirs if not (is_ambiguous and asked.question.admits_who)]
