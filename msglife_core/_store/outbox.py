"""Writing outbound intents. All the inserts of a commit share a statement, as do the updates."""

from collections.abc import Sequence

from attrs import define

from .._model.intent import UNDELIVERED, UNSETTLED, Intent, Progress, State
from .._model.part import Part
from .._rules.fallbacks import successor_of
from . import blobs, broadcasts, codec, fallbacks, followups, intents, signals
from .claims import Move
from .database import Blocked, InUse
from .followups import Followup, FollowupKind
from .signals import Signal, Topic
from .work import LARGEST_FLOAT, Stage, Transaction, among, as_ids, as_rows, batched, given

# SQLite rewrites a whole row to change one column, so long parts are kept apart.
_LONGEST_INLINE_PARTS = 8192

_NEW = {
    **dict.fromkeys(("token", "account", "conversation", "thread", "role", "key"), str),
    **dict.fromkeys(("digest", "preview", "on_unknown", "state", "progress", "parts"), str),
    **dict.fromkeys(("created_at", "expires_at", "send_at", "due_at"), float),
    **dict.fromkeys(("priority", "turn", "underway", "audience"), int),
    "upsert_key": str,
}
_INSERT = f"""
    INSERT INTO msglife_intents (status, {", ".join(_NEW)})
    SELECT 'queued', {", ".join(_NEW)} FROM {given(**_NEW)} WHERE true ORDER BY position
    ON CONFLICT (account, key) WHERE key IS NOT NULL DO NOTHING"""
_BEGUN = (State.SENDING, State.UNKNOWN_AFTER_SEND)
_CHANGED = {
    **dict.fromkeys(("state", "status", "progress"), str),
    "underway": int,
    "due_at": float,
    "settled_at": float,
}
_UPDATE = f"""
    UPDATE msglife_intents
    SET revision = given.revision + 1, {", ".join(f"{name} = given.{name}" for name in _CHANGED)},
        expires_at = coalesce(given.expiry, expires_at)
    FROM {given(id=int, revision=int, **_CHANGED, expiry=float)}
    WHERE msglife_intents.id = given.id AND msglife_intents.revision = given.revision"""


@define
class NewIntent:
    """An intent to store."""

    intent: Intent
    begun: Intent | None = None
    """Stored instead, with its first attempt begun, if nothing is queued in its conversation."""
    signals_owner: bool = False
    ends_turn: Move | None = None
    """Goes `Together` with this, which is stored only if that takes effect."""
    shares_parts: bool = False
    """Its parts are its audience's, and are not stored again."""


@define
class Inserted:
    """What became of a `NewIntent`. It has no `id` if its turn had ended already."""

    id: int | None = None
    is_begun: bool = False
    earlier: Intent | None = None
    """The intent that has this key. Nothing was stored."""


@define
class Update:
    """An intent's new progress, with all that must be stored in the same commit."""

    intent: Intent
    revision: int
    """As the intent was read. The update is refused if the row has changed since."""
    progress: Progress
    now: float
    parts: Sequence[Part] | None = None
    owed: Sequence[FollowupKind] = ()
    then: NewIntent | None = None
    removes_row: bool = False
    expires_at: float | None = None
    can_wait: bool = False
    """If a caller's open transaction has changed the intent, raise `InUse` rather than block."""


@batched(Stage.INSERTS)
def insert(tx: Transaction, news: list[NewIntent]) -> list[Inserted]:
    answers = [Inserted() for _ in news]
    wanted = [
        (new, answer)
        for new, answer in zip(news, answers, strict=True)
        if new.ends_turn is None or new.ends_turn.took_effect
    ]
    try:
        while wanted:
            wanted = _insert_unless_repeated(tx, wanted)
    except Blocked:
        if key := next((new.intent.key for new in news if new.intent.key), None):
            raise InUse(f"The key {key!r} is held by a transaction that is still open.") from None
        raise
    signals.leave(tx, (signal_for(new.intent) for new in news if new.signals_owner))
    return answers


def _insert_unless_repeated(
    tx: Transaction, wanted: list[tuple[NewIntent, Inserted]]
) -> list[tuple[NewIntent, Inserted]]:
    """Return those whose key has turned out to be taken meanwhile, to be looked at again."""
    keys = [(new.intent.account, new.intent.key) for new, _ in wanted if new.intent.key]
    earlier, keys_here = intents.by_keys(tx, keys), set[tuple[str, str]]()
    busy = intents.busy_among(
        tx, [(new.intent.account, new.intent.conversation) for new, _ in wanted if new.begun]
    )
    stored, again = [], []
    for new, answer in wanted:
        intent = new.intent
        if intent.key:
            answer.earlier = earlier.get((intent.account, intent.key))
            if answer.earlier:
                answer.id = answer.earlier.id
                continue
            if (intent.account, intent.key) in keys_here:
                again.append((new, answer))
                continue
            keys_here.add((intent.account, intent.key))
        place = intent.account, intent.conversation
        if new.begun and place not in busy:
            intent, answer.is_begun = new.begun, True
        busy.add(place)
        stored.append((new, answer, intent, None if new.shares_parts else codec.dump(intent.parts)))
    if not stored:
        return again

    ids = tx.insert(_INSERT, (as_rows([_new_row(intent, parts) for *_, intent, parts in stored]),))
    if len(ids) < len(stored):
        # Another transaction has committed some of the keys since they were looked up.
        tokens = {intent.token for intent in intents.by_ids(tx, ids)}
        again += [(new, answer) for new, answer, intent, _ in stored if intent.token not in tokens]
        stored = [each for each in stored if each[2].token in tokens]
    for _, answer in again:
        answer.is_begun = False
    for id, (_, answer, intent, parts) in zip(ids, stored, strict=True):
        answer.id = id
        if parts is None:
            continue
        if len(parts) > _LONGEST_INLINE_PARTS:
            _save_long_parts(tx, id, parts)
        if intent.fallbacks:
            fallbacks.save(tx, id, intent.fallbacks)
        for part in intent.parts:
            for file in part.files:
                blobs.note_use(tx, file, id)
    return again


@batched(Stage.UPDATES)
def update(tx: Transaction, updates: list[Update]) -> list[bool]:
    """False, with nothing stored, if somebody else has changed the intent since it was read."""
    rows = [_changed_row(update) for update in updates]
    try:
        changed = tx.change(_UPDATE, (as_rows(rows),))
    except Blocked:
        if any(update.can_wait for update in updates):
            raise InUse("The message is held by a transaction that is still open.") from None
        raise
    if changed == len(updates):
        saved = [True] * len(updates)
    else:
        # Equal progress counts, so that a write can be repeated when its commit was in doubt.
        sql = f"SELECT id, progress FROM msglife_intents WHERE {among()}"
        found: dict[int, str] = dict(tx.execute(sql, (as_ids([row[0] for row in rows]),)))
        saved = [
            found.get(row[0], row[4] if update.removes_row else None) == row[4]
            for update, row in zip(updates, rows, strict=True)
        ]
    _store_consequences(tx, [update for update, ok in zip(updates, saved, strict=True) if ok])
    return saved


def _store_consequences(tx: Transaction, updates: list[Update]) -> None:
    owed, removed, news, undelivered, deferred = [], [], [], [], []
    for update in updates:
        intent = update.intent
        assert intent.id
        if update.removes_row:
            removed.append(intent.id)
        elif update.parts is not None:
            tx.execute("UPDATE msglife_intents SET parts = NULL WHERE id = ?", (intent.id,))
            _save_long_parts(tx, intent.id, codec.dump(tuple(update.parts)))
        for kind in update.owed:
            owed.append(Followup(intent.id, intent.account, kind))
        if update.then:
            news.append(update.then)
        state = update.progress.state
        if state in UNDELIVERED:
            undelivered.append(update)
        elif intent.audience and state is State.PENDING and intent.progress.state in _BEGUN:
            deferred.append(intent.audience)
        if intent.is_watched and state not in UNSETTLED:
            tx.announce()
    if owed:
        followups.owe.run(tx, owed)
    if removed:
        tx.execute(f"DELETE FROM msglife_intents WHERE {among()}", (as_ids(removed),))
    if news:
        insert.run(tx, news)
    if undelivered:
        _go_to_fallbacks(tx, undelivered)
    # Their calls were in flight or in doubt when a broadcast was stopped, and are not made again.
    for audience in dict.fromkeys(deferred):
        broadcasts.take_back_if_stopped(tx, audience, updates[0].now)


def _go_to_fallbacks(tx: Transaction, undelivered: list[Update]) -> None:
    by_id = {update.intent.id: update for update in undelivered if update.intent.id}
    for id, remaining in fallbacks.unused(tx, list(by_id)):
        update = by_id[id]
        successor = successor_of(update.intent, update.progress, remaining, update.now)
        inserted = insert(NewIntent(successor, signals_owner=True))(tx)
        fallbacks.note_used(tx, id, inserted.id)


def set_send_at(tx: Transaction, id: int | None, send_at: float) -> None:
    tx.execute("UPDATE msglife_intents SET send_at = ? WHERE id = ?", (send_at, id))


def signal_for(intent: Intent) -> Signal:
    return Signal(intent.account, Topic.OUTBOX, intent.conversation, intent.priority)


def _new_row(intent: Intent, parts: str | None) -> tuple[object, ...]:
    progress = intent.progress
    return (
        intent.token, intent.account, intent.conversation, intent.thread, intent.role,
        intent.key, intent.digest, intent.preview, intent.on_unknown, progress.state,
        codec.dump(progress), parts if parts and len(parts) <= _LONGEST_INLINE_PARTS else None,
        intent.created_at, min(intent.expires_at, LARGEST_FLOAT), intent.send_at,
        progress.due_at, intent.priority, intent.turn, _underway(progress), intent.audience,
        intent.upsert_key,
    )  # fmt: skip


def _changed_row(
    update: Update,
) -> tuple[int, int, str, str, str, int, float, float | None, float | None]:
    progress = update.progress
    assert update.intent.id
    return (
        update.intent.id,
        update.revision,
        progress.state,
        progress.status,
        codec.dump(progress),
        _underway(progress),
        progress.due_at,
        None if progress.state in UNSETTLED else update.now,
        update.expires_at and min(update.expires_at, LARGEST_FLOAT),
    )


def _underway(progress: Progress) -> int:
    return int(bool(progress.receipts or progress.attempts.count or progress.attempts.failure))


def _save_long_parts(tx: Transaction, id: int, parts: str) -> None:
    tx.execute(
        """INSERT INTO msglife_long_parts (intent, parts) VALUES (?, ?)
           ON CONFLICT (intent) DO UPDATE SET parts = excluded.parts""",
        (id, parts),
    )
