"""Store format 2: its changes to the tables, and how the rows of format 1 come across."""

import json
import re
from collections.abc import Iterator

from .._model.event import Event
from .._model.part import Part
from . import codec, inbox, intents, turns
from .questions import Choice, Question, tag_of
from .threads import Thread
from .work import Row, Transaction, as_rows, given

TABLES = """
ALTER TABLE msglife_intents ADD COLUMN priority BIGINT NOT NULL DEFAULT 1;
ALTER TABLE msglife_intents ADD COLUMN thread TEXT;
ALTER TABLE msglife_intents ADD COLUMN send_at DOUBLE PRECISION;
ALTER TABLE msglife_intents ADD COLUMN turn BIGINT;
ALTER TABLE msglife_intents ADD COLUMN upsert_key TEXT;
ALTER TABLE msglife_intents ADD COLUMN audience BIGINT;
CREATE INDEX msglife_intents_backlog ON msglife_intents (account, priority, conversation, id)
    WHERE status = 'queued' AND state <> 'scheduled';
CREATE INDEX msglife_intents_came_due ON msglife_intents (account, conversation, send_at, id)
    WHERE send_at IS NOT NULL AND state IN ('pending', 'sending', 'unknown_after_send');
CREATE INDEX msglife_intents_expiry ON msglife_intents (account, expires_at)
    WHERE state = 'pending';
CREATE INDEX msglife_intents_history ON msglife_intents (account, conversation, id)
    WHERE role = 'message';
CREATE INDEX msglife_intents_turn ON msglife_intents (turn) WHERE turn IS NOT NULL;
CREATE INDEX msglife_intents_wordings
    ON msglife_intents (account, conversation, upsert_key, state, id) WHERE upsert_key IS NOT NULL;
CREATE INDEX msglife_intents_audience ON msglife_intents (audience, state, id)
    WHERE audience IS NOT NULL AND state <> 'sent';

CREATE TABLE msglife_fallbacks (
    intent BIGINT PRIMARY KEY REFERENCES msglife_intents ON DELETE CASCADE,
    body TEXT,
    successor BIGINT
);

CREATE TABLE msglife_broadcasts (
    id {serial},
    key TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL,
    state TEXT NOT NULL CONSTRAINT known_broadcast_state
        CHECK (state IN ('running', 'paused', 'cancelled')),
    ttl DOUBLE PRECISION NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    was_restored BIGINT NOT NULL DEFAULT 0,
    created_at DOUBLE PRECISION NOT NULL,
    active_at DOUBLE PRECISION NOT NULL
);

-- Those of a broadcast's recipients who share an account, and the way that it is rendered.
CREATE TABLE msglife_audiences (
    id {serial},
    broadcast BIGINT NOT NULL REFERENCES msglife_broadcasts ON DELETE CASCADE,
    account TEXT NOT NULL,
    variant TEXT NOT NULL,
    on_unknown TEXT NOT NULL,
    total BIGINT NOT NULL DEFAULT 0,
    waiting BIGINT NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX msglife_audiences_name ON msglife_audiences (broadcast, account, variant);
CREATE INDEX msglife_audiences_waiting ON msglife_audiences (account, id) WHERE waiting > 0;

CREATE TABLE msglife_audience_parts (
    audience BIGINT PRIMARY KEY REFERENCES msglife_audiences ON DELETE CASCADE,
    parts TEXT NOT NULL
);

-- No references, which would cost a look-up for each of a million rows.
CREATE TABLE msglife_recipients (
    broadcast BIGINT NOT NULL,
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    audience BIGINT NOT NULL,
    place BIGINT,
    parts TEXT,
    PRIMARY KEY (broadcast, account, conversation)
);
CREATE INDEX msglife_recipients_waiting ON msglife_recipients (audience, place)
    WHERE place IS NOT NULL;
ALTER TABLE msglife_blobs ADD COLUMN broadcast BIGINT;
ALTER TABLE msglife_accounts ADD COLUMN settings TEXT;

CREATE TABLE msglife_inbox (
    id {serial},
    account TEXT NOT NULL,
    identity TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    message TEXT,
    digest TEXT,
    state TEXT NOT NULL CONSTRAINT known_event_state CHECK (state IN ('new', 'taken', 'dropped')),
    turn BIGINT,
    detail TEXT,
    received_at DOUBLE PRECISION NOT NULL,
    body TEXT
);
CREATE UNIQUE INDEX msglife_inbox_identity ON msglife_inbox (account, identity);
CREATE INDEX msglife_inbox_new ON msglife_inbox (account, id) WHERE state = 'new';
CREATE INDEX msglife_inbox_turn ON msglife_inbox (turn) WHERE turn IS NOT NULL;
CREATE INDEX msglife_inbox_history ON msglife_inbox (account, conversation, id);
-- Most platforms' message ids grow, so that in this order a commit's new entries share a page.
CREATE INDEX msglife_inbox_message ON msglife_inbox (account, message, conversation, id)
    WHERE message IS NOT NULL;
CREATE INDEX msglife_inbox_dropped ON msglife_inbox (account, detail, id)
    WHERE state = 'dropped' AND detail <> 'echo';
CREATE INDEX msglife_inbox_strangers ON msglife_inbox (account, detail, id)
    WHERE state = 'dropped' AND
    detail IN ('not_allowed', 'unverified', 'bot', 'unreadable', 'no_content', 'failure_notice');

-- A turn has the id of its first event.
CREATE TABLE msglife_turns (
    id {integer} PRIMARY KEY,
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT NOT NULL CONSTRAINT known_turn_state CHECK (state IN (
        'queued', 'waiting', 'suspect', 'ready', 'running', 'asking', 'suspended', 'done', 'dead')),
    urgency BIGINT NOT NULL DEFAULT 0,
    gathering TEXT,
    refusal TEXT,
    is_interrupted BIGINT NOT NULL DEFAULT 0,
    waits_since DOUBLE PRECISION NOT NULL DEFAULT 0,
    due_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    runs BIGINT NOT NULL DEFAULT 0,
    failures BIGINT NOT NULL DEFAULT 0,
    crashes BIGINT NOT NULL DEFAULT 0,
    strikes BIGINT NOT NULL DEFAULT 0,
    group_size BIGINT NOT NULL DEFAULT 1,
    detail TEXT,
    reply TEXT,
    holder TEXT,
    needs_owner BIGINT NOT NULL DEFAULT 0,
    opened_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION,
    CONSTRAINT open_until_finished CHECK ((state IN ('done', 'dead')) = (finished_at IS NOT NULL))
);
CREATE INDEX msglife_turns_due ON msglife_turns (account, state, due_at, id) WHERE state <> 'done';
CREATE INDEX msglife_turns_line ON msglife_turns (account, conversation, thread, urgency DESC, id)
    WHERE state = 'queued';
CREATE UNIQUE INDEX msglife_turns_front ON msglife_turns (account, conversation, thread)
    WHERE state IN ('waiting', 'suspect', 'ready', 'running', 'asking');
CREATE INDEX msglife_turns_suspended ON msglife_turns (account, conversation, thread)
    WHERE state = 'suspended';
CREATE INDEX msglife_turns_unspoken ON msglife_turns (account, id)
    WHERE state = 'done' AND detail IS NOT NULL;
CREATE INDEX msglife_turns_gathering ON msglife_turns (account, conversation, thread)
    WHERE gathering IS NOT NULL;

-- Each process that runs turns, with each account that it runs them for.
CREATE TABLE msglife_holders (
    name TEXT NOT NULL,
    account TEXT NOT NULL,
    machine TEXT NOT NULL,
    pid BIGINT NOT NULL,
    PRIMARY KEY (name, account)
);

CREATE TABLE msglife_runs (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    place BIGINT NOT NULL,
    number BIGINT NOT NULL,
    ending TEXT NOT NULL,
    detail TEXT NOT NULL,
    ended_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, place)
);

CREATE TABLE msglife_steps (
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    name TEXT NOT NULL,
    number BIGINT NOT NULL,
    result TEXT,
    stored_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (turn, name, number)
);

CREATE TABLE msglife_questions (
    tag TEXT PRIMARY KEY,
    turn BIGINT NOT NULL REFERENCES msglife_turns ON DELETE CASCADE,
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT NOT NULL CONSTRAINT known_question_state
        CHECK (state IN ('open', 'decided', 'closed')),
    after_event BIGINT NOT NULL,
    body TEXT NOT NULL,
    answer TEXT
);
CREATE INDEX msglife_questions_turn ON msglife_questions (turn);
CREATE INDEX msglife_questions_open
    ON msglife_questions (account, conversation, thread, after_event) WHERE state = 'open';

CREATE TABLE msglife_threads (
    account TEXT NOT NULL,
    conversation TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT,
    answered_at DOUBLE PRECISION,
    used_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (account, conversation, thread)
);
CREATE INDEX msglife_threads_used ON msglife_threads (used_at);

CREATE TABLE msglife_wakeups (
    id {serial},
    account TEXT NOT NULL,
    topic TEXT NOT NULL,
    conversation TEXT NOT NULL,
    priority BIGINT NOT NULL,
    body TEXT NOT NULL DEFAULT ''
);
CREATE INDEX msglife_wakeups_account ON msglife_wakeups (account, id);

CREATE TABLE msglife_reports (
    id {serial},
    account TEXT NOT NULL,
    made_at DOUBLE PRECISION NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX msglife_reports_due ON msglife_reports (account, due_at, id);

CREATE INDEX msglife_blob_uses_intent ON msglife_blob_uses (intent);
CREATE INDEX msglife_links_blob ON msglife_links (blob);
ALTER TABLE msglife_memory RENAME TO msglife_state
"""

_PAGE = 1000
_TURN_KEY = re.compile(r"msglife-turn:(\d+):")
_NUMBERED_CHOICE = re.compile(r"^\d+\. (.*)$", re.MULTILINE)


def convert_rows(tx: Transaction) -> None:
    """Fill the new tables and columns from the events and intents of format 1."""
    tx.execute(
        """INSERT INTO msglife_inbox
               (id, account, identity, conversation, thread, state, turn, detail, received_at, body)
           SELECT id, account, identity, conversation, '',
               CASE WHEN state = 'dropped' THEN state
                    WHEN state = 'pending' AND turn IS NULL THEN 'new' ELSE 'taken' END,
               CASE WHEN state = 'dead' THEN coalesce(turn, id)
                    WHEN state <> 'dropped' THEN turn END,
               CASE WHEN state = 'dropped' THEN detail END, received_at, body
           FROM msglife_events"""
    )
    _index_events(tx)
    # A turn that was running counts as cut by a crash once, as it would have in format 1.
    tx.execute(
        """INSERT INTO msglife_turns (id, account, conversation, thread, state, urgency, runs,
               failures, crashes, detail, opened_at, finished_at)
           SELECT e.id, e.account, e.conversation, i.thread,
               CASE WHEN finished_at IS NULL THEN 'queued' ELSE e.state END, urgency,
               failures + crashes
                   + CASE WHEN e.state = 'pending' AND notes IS NULL THEN 0 ELSE 1 END,
               failures, CASE WHEN e.state = 'running' THEN 1 ELSE 0 END, e.detail, e.received_at,
               finished_at
           FROM msglife_events e JOIN msglife_inbox i ON i.id = e.id WHERE i.turn = i.id"""
    )
    queued = (
        "SELECT DISTINCT account, conversation, thread FROM msglife_turns WHERE state = 'queued'"
    )
    turns.promote(tx, [Thread(*row) for row in tx.execute(queued)], now=0)
    tx.execute("UPDATE msglife_intents SET send_at = due_at WHERE state = 'scheduled'")
    _link_intents_to_turns(tx)
    for row in _pages(tx, "account, notes, body", "notes IS NOT NULL AND state <> 'done'"):
        _convert_questions(tx, *row)


def last_event_id(tx: Transaction) -> int:
    """A message can outlast its turn's events, and a new turn must not be given its key."""
    [(in_keys,)] = tx.execute("SELECT max(turn) FROM msglife_intents WHERE turn IS NOT NULL")
    return max(inbox.last_id(tx), int(in_keys or 0))


def _pages(tx: Transaction, columns: str, condition: str) -> Iterator[Row]:
    sql = f"""SELECT id, {columns} FROM msglife_events
              WHERE id > ? AND body IS NOT NULL AND {condition} ORDER BY id LIMIT {_PAGE}"""
    after = 0
    while rows := tx.execute(sql, (after,)):
        yield from rows
        after = rows[-1][0]


def _index_events(tx: Transaction) -> None:
    sql = f"""UPDATE msglife_inbox
              SET thread = given.thread, message = given.message, digest = given.digest
              FROM {given(id=int, thread=str, message=str, digest=str)}
              WHERE msglife_inbox.id = given.id"""
    rows = []
    for id, body in _pages(tx, "body", "true"):
        rows.append((id, *inbox.search_columns(inbox.event_in(body))))
        if len(rows) == _PAGE:
            tx.execute(sql, (as_rows(rows),))
            rows.clear()
    tx.execute(sql, (as_rows(rows),))


def _link_intents_to_turns(tx: Transaction) -> None:
    keyed = tx.execute("SELECT id, key FROM msglife_intents WHERE key LIKE 'msglife-turn:%'")
    links = [(id, int(match[1])) for id, key in keyed if (match := _TURN_KEY.match(key))]
    tx.execute(
        f"""UPDATE msglife_intents SET turn = given.turn FROM {given(id=int, turn=int)}
            WHERE msglife_intents.id = given.id""",
        (as_rows(links),),
    )


def _convert_questions(tx: Transaction, turn: int, account: str, notes: str, body: str) -> None:
    """Format 1 stored when each was asked and its answer. Its message says the rest."""
    event: Event = inbox.event_in(body)
    if not tx.execute("SELECT 1 FROM msglife_turns WHERE id = ?", (turn,)):
        return
    for key, note in json.loads(notes).items():
        message = intents.by_key(tx, account, key)
        parts = message.parts if message else ()
        if not parts and "answer" not in note:
            continue
        question = Question(
            key=key,
            text=parts[-1].text.text if parts else "",
            choices=tuple(Choice(label, None) for label in _labels(parts[-1])) if parts else (),
            who=(event.sender.id,),
            asked_at=note["asked_at"],
        )
        answer = note.get("answer")
        stored = answer and codec.to_json(
            {"label": answer, "value": answer, "sender": {"id": event.sender.id}}
        )
        state = "closed" if "answer" in note else "open"
        tx.execute(
            """INSERT INTO msglife_questions
                   (tag, turn, account, conversation, thread, state, after_event, body, answer)
               SELECT ?, id, account, conversation, thread, ?, (
                   SELECT coalesce(max(id), 0) FROM msglife_inbox
                   WHERE account = t.account AND conversation = t.conversation AND received_at < ?
               ), ?, ? FROM msglife_turns t WHERE id = ?""",
            (tag_of(key), state, note["asked_at"], codec.dump(question), stored, turn),
        )


def _labels(part: Part) -> list[str]:
    """Of its buttons, or of the numbered list that stands for them."""
    listed = _NUMBERED_CHOICE.findall(part.text.text.rpartition("\n\n")[2])
    return [button.label for row in part.buttons for button in row] or listed
