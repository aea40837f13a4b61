"""Queries on a turn's questions. One is `open`, then `decided`, and `closed` once it shows that."""

import hashlib
from collections.abc import Collection, Sequence
from typing import NamedTuple

from attrs import frozen

from .._model.event import Media, Sender
from . import codec
from .threads import GIVEN, IS_GIVEN, Thread, rows_of
from .work import LOCKED, Row, Transaction, among, as_ids, as_rows, given

LATEST_CONSIDERED = 50
# A longer wait shows that the clock has gone back.
_LONGEST_WAIT_FOR_MORE = 15
_SELECT = """SELECT q.tag, turn, q.account, q.conversation, q.thread, q.state, after_event, body,
                    answer FROM"""


@frozen
class Choice:
    """A button of a question, as it was shown."""

    label: str
    value: str | None
    """None for a question of format 1, which stored only the labels."""


@frozen(kw_only=True)
class Question:
    """What was asked, and of whom. A rerun that asks something else under its key gets this."""

    key: str
    """The key of the message that puts the question."""
    text: str
    is_markdown: bool = False
    choices: tuple[Choice, ...]
    who: tuple[str, ...]
    admits_who: bool = False
    """The handler named them, so they may answer without being in `allow_from`."""
    free_text: bool = False
    asked_at: float


@frozen
class Reply:
    """A person's answer."""

    label: str
    value: str | None
    sender: Sender
    media: tuple[Media, ...] = ()
    gathering: str | None = None
    """Set while more of a long text or an album may follow. The question stays open meanwhile."""
    complete_at: float = 0
    """When it counts as whole, if nothing follows."""


class Asked(NamedTuple):
    """A stored question."""

    tag: str
    turn: int
    thread: Thread
    """Where it was put."""
    state: str
    after_event: int
    """Only a later event can be its answer. Ids are used, since the clock may be stepped."""
    question: Question
    reply: Reply | None

    @property
    def awaits_answer(self) -> bool:
        return self.state == "open" and self.reply is None


def tag_of(key: str) -> str:
    """Names the question in its buttons' values."""
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def ask(tx: Transaction, turn: int, thread: Thread, question: Question) -> Asked:
    """Store it, unless the turn has asked it before. Return what is stored."""
    tag = tag_of(question.key)
    tx.execute(
        """INSERT INTO msglife_questions
               (tag, turn, account, conversation, thread, state, after_event, body)
           SELECT ?, ?, ?, ?, ?, 'open', coalesce(max(id), 0), ? FROM msglife_inbox WHERE true
           ON CONFLICT (tag) DO NOTHING""",
        (tag, turn, *thread, codec.dump(question)),
    )
    return by_tags(tx, [tag])[tag]


def by_tags(tx: Transaction, tags: Collection[str], lock: str = "") -> dict[str, Asked]:
    sql = f"""{_SELECT} {given(tag=str)} CROSS JOIN msglife_questions q
              WHERE q.tag = given.tag {lock}"""
    rows = tx.execute(sql, (as_rows([(tag,) for tag in tags]),)) if tags else ()
    return {row[0]: _asked(row) for row in rows}


def decided_among(tx: Transaction, tags: Collection[str]) -> set[str]:
    """The decided questions among these. The rest are locked, and so stay open for now."""
    return {tag for tag, asked in by_tags(tx, tags, LOCKED).items() if asked.state != "open"}


def answered_among(tx: Transaction, tags: Collection[str]) -> set[str]:
    """The questions that are decided, or whose answer has begun to arrive."""
    return {tag for tag, asked in by_tags(tx, tags).items() if not asked.awaits_answer}


def open_in(tx: Transaction, threads: Collection[Thread]) -> dict[Thread, list[Asked]]:
    """The latest open questions of each thread that has any, the newest first."""
    # With EXISTS, a planner may go through all the open questions instead.
    having = f"""SELECT account, conversation, thread FROM {given(**GIVEN)} WHERE 1 = (
        SELECT 1 FROM msglife_questions WHERE {IS_GIVEN} AND state = 'open' LIMIT 1)"""
    latest = f"""{_SELECT} msglife_questions q
                 WHERE account = ? AND conversation = ? AND thread = ? AND state = 'open'
                 ORDER BY after_event DESC LIMIT {LATEST_CONSIDERED}"""
    return {
        Thread(*thread): [_asked(row) for row in tx.execute(latest, thread)]
        for thread in (tx.execute(having, (rows_of(threads),)) if threads else ())
    }


def unclosed(tx: Transaction, turn: int) -> list[Asked]:
    sql = f"{_SELECT} msglife_questions q WHERE turn = ? AND state <> 'closed' ORDER BY after_event"
    return [_asked(row) for row in tx.execute(sql, (turn,))]


def of_turns(tx: Transaction, turns: Sequence[int]) -> list[Asked]:
    sql = f"{_SELECT} msglife_questions q WHERE {among('turn')} ORDER BY after_event"
    return [_asked(row) for row in tx.execute(sql, (as_ids(turns),))]


def answer(tx: Transaction, tag: str, reply: Reply) -> None:
    tx.execute(
        "UPDATE msglife_questions SET state = ?, answer = ? WHERE tag = ? AND state = 'open'",
        ("open" if reply.gathering else "decided", codec.dump(reply), tag),
    )


def decide(tx: Transaction, tag: str, now: float) -> Asked:
    """Take no more answers, unless the rest of one may yet come. Return the question."""
    asked = by_tags(tx, [tag], LOCKED)[tag]
    if asked.reply and 0 < asked.reply.complete_at - now <= _LONGEST_WAIT_FOR_MORE:
        return asked
    tx.execute(
        "UPDATE msglife_questions SET state = 'decided' WHERE tag = ? AND state = 'open'", (tag,)
    )
    return by_tags(tx, [tag])[tag]


def close(tx: Transaction, tag: str) -> None:
    tx.execute("UPDATE msglife_questions SET state = 'closed' WHERE tag = ?", (tag,))


def remove(tx: Transaction, tag: str) -> None:
    tx.execute("DELETE FROM msglife_questions WHERE tag = ?", (tag,))


def _asked(row: Row) -> Asked:
    tag, turn, account, conversation, thread, state, after_event, body, answer = row
    place, question = Thread(account, conversation, thread), codec.load(body, Question)
    reply = codec.load(answer, Reply) if answer else None
    return Asked(tag, turn, place, state, after_event, question, reply)
