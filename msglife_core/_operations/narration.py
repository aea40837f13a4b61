"""Telling stored rows as the entries of a trace."""

from collections.abc import Iterator, Mapping
from functools import partial

from attrs import evolve

from .._inbound.answers import clicked_tag
from .._model.event import DropReason, EventKind
from .._model.intent import Intent, State
from .._model.part import Operation
from .._store import inbox, runs
from .._store.fates import FoundEvent, FoundTurn, Outcome
from .._store.questions import Asked
from .._store.runs import RunRecord
from .._store.steps import RESTORED, StepRecord
from .._store.timeline import Timeline
from .messages import describe_message, words_for_receipt
from .records import TraceEntry, moment

_VERBS = {
    EventKind.MESSAGE: "wrote",
    EventKind.EDIT: "edited",
    EventKind.CLICK: "clicked",
    EventKind.REACTION: "reacted",
    EventKind.DELETED: "deleted a message",
    EventKind.MEMBERSHIP: "changed who is in the chat",
    EventKind.STOP: "pressed the stop button",
}
_RUN_ENDINGS = {runs.FAILED: "failed", runs.PUT_OFF: "was put off", runs.CUT: "was cut by a crash"}
_OUTCOMES = {
    Outcome.QUEUED: "waits to run",
    Outcome.RUNNING: "is running",
    Outcome.RETRYING: "will run again",
    Outcome.WAITING: "waits for an answer or a time",
    Outcome.REPLYING: "ended, and its reply is queued",
    Outcome.ANSWERED: "ended, and its reply was sent",
    Outcome.UNDELIVERED: "ended, but its reply was not delivered",
    Outcome.IN_DOUBT: "ended, but its reply may not have arrived",
    Outcome.SILENT: "ended without a reply",
    Outcome.INTERRUPTED: "was interrupted",
    Outcome.DEAD: "is a dead letter",
    Outcome.DROPPED: "was dismissed by an operator",
    Outcome.DONE: "ended",
}
_CHANGES = {
    Operation.EDIT: " (an edit)",
    Operation.DELETE: " (a deletion)",
    Operation.REACT: " (a reaction)",
}
_BAD_OUTCOMES = (Outcome.UNDELIVERED, Outcome.IN_DOUBT, Outcome.DEAD)
_BAD_STATES = (State.FAILED, State.HELD, State.ABANDONED)
_OWN_STEPS = {"msglife:sleep": "The turn went to sleep", "msglife:pending": "Follow-ups were taken"}


def narrate(found: Timeline) -> tuple[TraceEntry, ...]:
    """In order of time. Within one instant, a turn's entries are in order of cause."""
    addresses = {id: f"{turn.account}:{turn.conversation}" for id, turn in found.turns.items()}
    by_key = {intent.key: intent.id for intent in found.intents}
    asking = {asked.question.key for asked in found.questions}
    labels = {asked.tag: asked.reply.label for asked in found.questions if asked.reply}
    finals = {turn.reply for turn in found.turns.values() if turn.finished_at}

    def messages(*, are_final: bool) -> Iterator[TraceEntry]:
        for intent in found.intents:
            if (intent.id in finals) == are_final:
                yield from _message(intent, is_question=intent.key in asking)

    entries = [
        *(_event(each, labels) for each in found.events if each.detail != inbox.ANSWER),
        *(_step(step, addresses[step.turn]) for step in found.steps),
        *(_question(asked, by_key.get(asked.question.key)) for asked in found.questions),
        *messages(are_final=False),
        *(_event(each, labels) for each in found.events if each.detail == inbox.ANSWER),
        *(_run(run, addresses[run.turn]) for run in found.runs),
        *messages(are_final=True),
    ]
    # A turn's entry says how it stands now, so it follows all that has brought that about.
    entries.sort(key=lambda entry: entry.at)
    of_turn = {entry.turn: entry.at for entry in entries}
    of_message = {entry.message: entry.at for entry in entries if entry.message}
    for id, turn in found.turns.items():
        entry = _turn(turn, addresses[id])
        cause = of_message.get(turn.reply or 0) if turn.finished_at else of_turn.get(id)
        entries.append(evolve(entry, at=max(entry.at, cause or entry.at)))
    return tuple(sorted(entries, key=lambda entry: (entry.at, entry.turn or entry.event or 0)))


def _event(found: FoundEvent, labels: Mapping[str, str]) -> TraceEntry:
    event, text = found.event, found.event.unreadable or found.event.text
    who = event.sender.name or event.sender.id or "Somebody"
    kind, summary, state = "event", f"{who} {_VERBS.get(event.kind, 'did something')}", found.status
    if found.detail == inbox.ANSWER:
        kind, summary = "answer", f"{who} answered"
        text = labels.get(clicked_tag(event) or "", text)
    elif found.status == "dropped":
        kind, state = "drop", found.detail or ""
        is_echo = state == DropReason.ECHO
        summary = "The bot's own echo was ignored" if is_echo else f"{summary}, dropped as {state}"
    return TraceEntry(
        id=f"event-{found.id}",
        at=moment(found.received_at),
        kind=kind,
        address=f"{found.account}:{event.conversation}",
        summary=summary,
        text=text,
        files=tuple(media.name or media.kind for media in event.media),
        state=state,
        turn=found.turn,
        event=found.id,
    )


def _step(step: StepRecord, address: str) -> TraceEntry:
    is_done = step.result is not None
    name = step.name if step.number == 1 else f"{step.name} ({step.number})"
    summary = f"Step {name} {'finished' if is_done else 'began, and has not finished'}"
    if step[1:3] == RESTORED:
        summary = "A backup was restored, so its steps are in doubt"
    own = _OWN_STEPS.get(step.name.rpartition("/")[2])
    return TraceEntry(
        id=f"step-{step.turn}-{step.number}-{step.name}",
        at=moment(step.stored_at),
        kind="step",
        address=address,
        summary=own or summary,
        text="" if own else step.result or "",
        state="done" if is_done else "begun",
        turn=step.turn,
    )


def _question(asked: Asked, message: int | None) -> TraceEntry:
    question = asked.question
    choices = " / ".join(choice.label for choice in question.choices)
    return TraceEntry(
        id=f"question-{asked.tag}",
        at=moment(question.asked_at),
        kind="question",
        address=f"{asked.thread.account}:{asked.thread.conversation}",
        summary=f"The bot asked {', '.join(question.who)}",
        text=f"{question.text} [{choices}]" if choices else question.text,
        state="open" if asked.awaits_answer else "answered" if asked.reply else "unanswered",
        turn=asked.turn,
        message=message,
    )


def _run(run: RunRecord, address: str) -> TraceEntry:
    return TraceEntry(
        id=f"run-{run.turn}-{run.number}",
        at=moment(run.ended_at),
        kind="run",
        address=address,
        summary=f"Run {run.number} {_RUN_ENDINGS[run.ending]}",
        text=run.detail,
        state=run.ending,
        is_trouble=run.ending != runs.PUT_OFF,
        turn=run.turn,
    )


def _turn(turn: FoundTurn, address: str) -> TraceEntry:
    run_count = f" ({turn.runs} runs)" if turn.runs > 1 else ""
    return TraceEntry(
        id=f"turn-{turn.id}",
        at=moment(turn.finished_at or max(turn.changed_at, turn.opened_at)),
        kind="turn",
        address=address,
        summary=f"Turn {turn.id} {_OUTCOMES[turn.outcome]}{run_count}",
        text=turn.detail or "" if turn.outcome is not Outcome.DROPPED else "",
        state=turn.outcome,
        is_trouble=turn.outcome in _BAD_OUTCOMES,
        turn=turn.id,
        event=turn.id,
        message=turn.reply if turn.finished_at else None,
    )


def _message(intent: Intent, *, is_question: bool) -> Iterator[TraceEntry]:
    message, progress = describe_message(intent), intent.progress
    entry = partial(TraceEntry, address=message.to, turn=intent.turn, message=message.id)

    # A reply that takes the place of its preview is a new message to the reader.
    is_new = progress.replaces or not intent.parts
    operation = Operation.SEND if is_new else intent.parts[0].operation
    subject = f"Message {message.id}{_CHANGES.get(operation, '')}"

    def name(part: int) -> str:
        return subject + (f", part {part + 1}" if message.parts > 1 else "")

    if not is_question or progress.state in _BAD_STATES:
        key = f" (key {intent.key})" if intent.key and not intent.turn else ""
        yield entry(
            id=f"message-{message.id}",
            at=message.created_at,
            kind="reply" if intent.turn else "message",
            summary=f"{subject}{key} was accepted",
            text=message.text,
            files=message.files,
            state=progress.state,
            is_trouble=progress.state in _BAD_STATES,
        )
    for number, line in enumerate(progress.history):
        times = f" ({line.times} times)" if line.times > 1 else ""
        yield entry(
            id=f"attempt-{message.id}-{number}",
            at=moment(line.at),
            kind="attempt",
            summary=name(line.part) + times,
            text=line.text,
            is_trouble=line.text.startswith(("not posted", "maybe posted", "expired")),
        )
    for receipt in progress.receipts:
        yield entry(
            id=f"receipt-{message.id}-{receipt.index}",
            at=moment(receipt.sent_at),
            kind="receipt",
            summary=f"{name(receipt.index)} arrived",
            text=words_for_receipt(receipt),
            state=State.SENT,
        )
