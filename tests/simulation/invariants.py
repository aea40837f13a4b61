"""The promises, judged by what the platform saw, what callers were told and what is stored."""

import json
from collections import Counter, defaultdict
from itertools import combinations, pairwise

from msglife_core import StoreError, Undelivered
from msglife_core._model.intent import Role, State
from msglife_core._store import fates, inbox, intents, reports
from msglife_core.sdk import AckPolicy, EventKind, Operation

EXPECTED_IN_A_HANDLER = StoreError | Undelivered


def check_request(world, call):
    sql = "SELECT state, preview FROM msglife_intents WHERE token = ?"
    [(state, preview)] = world.disk.tx.execute(sql, (_token(call),)) or [("not stored", None)]
    world.preview_keys[call.id] = preview
    is_exempt = _may_be_unstored(world, call.body) or call.part.operation is Operation.DELETE
    if state != "sending" and not is_exempt:
        world.find("an attempt is stored first", f"{call.body!r} is {state}")


def check_acknowledgement(world, event):
    rows = world.disk.tx.execute("SELECT id FROM msglife_inbox WHERE identity = ?", (event.id,))
    found = fates.events(world.disk.tx, [id for (id,) in rows])
    if not found:
        world.find("what is acknowledged is journalled", f"{event.id} is not")
    elif world.ack is AckPolicy.AFTER_DURABLE_SEND and found[0].status in ("pending", "running"):
        world.find("what is acknowledged is journalled", f"{event.id} has no stored reply yet")


def check_step(world, event_id, name):
    sql = """SELECT 1 FROM msglife_steps s JOIN msglife_inbox e ON e.turn = s.turn
             WHERE identity = ? AND name = ? AND result IS NOT NULL"""
    if world.disk.tx.execute(sql, (event_id, name)):
        world.find("a finished step is not repeated", f"{name} of {event_id} runs again")


def unfinished(world):
    rows = world.disk.tx.execute(
        """SELECT 'intent ' || id || ' is ' || state FROM msglife_intents WHERE settled_at IS NULL
           UNION ALL SELECT identity || ' is new' FROM msglife_inbox WHERE state = 'new'
           UNION ALL SELECT 'turn ' || id || ' is ' || state FROM msglife_turns
               WHERE finished_at IS NULL
           UNION ALL SELECT kind || ' is owed for ' || intent FROM msglife_followups
           UNION ALL SELECT waiting || ' wait for ' || key FROM msglife_audiences a
               JOIN msglife_broadcasts b ON b.id = broadcast
               WHERE waiting > 0 AND state <> 'cancelled'"""
    )
    acknowledged = world.platform.acknowledged
    return [
        *(words for (words,) in rows),
        *(f"report {id} is unread" for id in _unread_reports(world.disk.tx)),
        *(f"{e.id} is unacknowledged" for e in world.platform.events if e.id not in acknowledged),
        *(f"the caller of {send.name} waits" for send in world.sender.sends if not send.is_over),
        *(f"{task.get_coro().__qualname__} waits" for task in world.callers if not task.done()),
    ]


def _unread_reports(tx):
    """Except of a part whose message is held, which waits for an operator."""
    for stored in reports.earliest(tx, "bot"):
        held = intents.troubled(tx, "bot", stored.report.conversation, State.HELD)
        ids = {id for intent in held for id in intent.result().receipt.platform_message_ids}
        if ids.isdisjoint(stored.report.ids):
            yield stored.id


def rows_in_words(tx):
    for intent in intents.select(tx, "true"):
        progress, texts = intent.progress, [part.text.text for part in intent.parts]
        story = f" ({progress.history[-1].text})" if progress.history else ""
        sent = len(progress.receipts)
        yield f"{intent.role} {intent.id} {texts} {progress.state}, {sent} sent{story}"
    for row in tx.execute("SELECT identity, state, turn, detail FROM msglife_inbox"):
        yield "event {} {}, turn {}, {}".format(*row)
    for row in tx.execute("SELECT id, state, runs, failures, crashes, strikes FROM msglife_turns"):
        yield "turn {} {}, {} runs, {} failures, {} crashes, {} strikes".format(*row)
    for row in tx.execute("SELECT turn, name, result FROM msglife_steps"):
        yield "turn {} step {}: {}".format(*row)
    for row in tx.execute("SELECT turn, state, answer FROM msglife_questions"):
        yield "turn {} question {}: {}".format(*row)
    for (value,) in tx.execute("SELECT value FROM msglife_state WHERE space = 'preview'"):
        yield f"previews {[*json.loads(value).values()]}"


class Outcome:
    def __init__(self, world):
        self.world = world
        self.intents = {intent.token: intent for intent in intents.select(world.disk.tx, "true")}
        said = [intent for intent in self.intents.values() if intent.role is Role.MESSAGE]
        self.messages = [intent for intent in said if not intent.upsert_key]
        self.wordings = [intent for intent in said if intent.upsert_key]
        self.entries = fates.events(world.disk.tx, range(1, inbox.last_id(world.disk.tx) + 1))
        self.posts = [post for post in world.platform.visible if not post.is_preview]
        self.given_up = {post.id for post in world.platform.posts.values() if post.is_given_up}
        self.posts_of = defaultdict(list)
        for post in self.posts:
            if not post.is_upsert:
                self.posts_of[_name(post.written_by.call.part, post)].append(post)
        self.stored_as = {_name(part, i): i for i in self.messages for part in i.parts}

    def is_accounted_for(self, text):
        """It is in the chat, or somebody was told that it may not be."""
        intent = self.stored_as.get(text)
        return bool(self.posts_of[text] or (intent and intent.id in self.world.reported))


def _nothing_is_lost(outcome):
    for send in outcome.world.sender.sends:
        if send.result and (send.result.durable or send.result.status == "sent"):
            yield from (f"{t} is gone" for t in send.texts if not outcome.is_accounted_for(t))
    for intent in outcome.messages:
        for part, receipt in zip(intent.parts, intent.progress.receipts, strict=False):
            name = _name(part, intent)
            ids = [post.id for post in outcome.posts_of[name]]
            # A late failure waits until an operator has settled the part that is held.
            ids += outcome.given_up if intent.progress.state is State.HELD else ()
            if receipt.platform_message_ids[0] not in ids:
                yield f"{name} has the receipt {receipt.platform_message_ids}, but is {ids}"


def _a_failure_is_true(outcome):
    for send in outcome.world.sender.sends:
        if send.is_refused and outcome.posts_of[send.texts[0]]:
            yield f"{send.name} was refused to its caller, and posted"
    for intent in outcome.messages:
        is_send = intent.progress.state is State.FAILED and intent.part.operation is Operation.SEND
        if is_send and not intent.part.is_copy:
            for post in outcome.posts_of[_name(intent.part, intent)]:
                yield f"{post.text} is said to have failed, and stands as {post.id}"


def _repeats_are_marked(outcome):
    for text, posts in outcome.posts_of.items():
        unmarked = [post for post in posts if not post.is_marked]
        for first, second in pairwise(sorted(unmarked, key=lambda p: p.written_by.made_at)):
            yield f"{text} stands as {first.id} and {second.id}"


def _order_holds(outcome):
    places = []
    for post in outcome.posts:
        # The edit that closes a question leaves it where it was.
        placed_by = post.written_by if post.created_by.call.is_preview else post.created_by
        intent = outcome.intents.get(_token(placed_by.call))
        if intent and not post.is_late and not _was_resumed(intent):
            name = _name(placed_by.call.part, post)
            names = [_name(part, intent) for part in intent.parts]
            # A part that fails late moves behind those that are sent. Its name keeps its place.
            if any(note.text.startswith("failed after") for note in intent.progress.history):
                names.sort()
            index = 0 if intent.upsert_key else names.index(name)
            places.append((post, intent.id, index, intent.send_at is not None))
    for (above, *first, waited), (below, *second, waited_too) in combinations(places, 2):
        is_comparable = first[0] == second[0] or not (waited or waited_too)
        if above.conversation == below.conversation and is_comparable and first > second:
            yield f"{above.text} stands above {below.text}"
    for earlier, later in combinations(outcome.world.bot.runs, 2):
        one, other = (_entry(outcome, run.events[0]) for run in (earlier, later))
        is_same_chat = one.event.conversation == other.event.conversation
        is_resumed = (
            later.style in ("suspend", "sleep") and _runs_of(outcome, other)[0] is not later
        )
        if is_same_chat and one.id > other.id and earlier.style != "/stop" and not is_resumed:
            yield f"{one.event.id} was handled before {other.event.id}"


def _was_resumed(intent):
    """A held part turned up after all, so the rest follows what was sent meanwhile."""
    return any(
        note.text in ("held for an operator", "expired") and note.part < len(intent.parts) - 1
        for note in intent.progress.history
        if note.part < len(intent.progress.receipts)
    )


def _a_turn_has_one_final(outcome):
    for entry in outcome.entries:
        if entry.event.kind is EventKind.CLICK:
            continue
        name = entry.event.id
        runs = _runs_of(outcome, entry)
        if entry.detail == inbox.FOLLOW_UP:
            if runs:
                yield f"{name} was taken into another turn, and had one of its own"
            continue
        if len({tuple(run.events) for run in runs}) > 1:
            yield f"{name} was in turns of different members"
        if len({run.choice for run in runs} - {"never asked"}) > 1:
            yield f"the question of {name} had different answers"
        last = runs[0].events[-1] if runs else name
        finals = [run.texts for run in runs if run.texts] + [[f"notice for {last}"]]
        given = [texts for texts in finals if any(map(outcome.is_accounted_for, texts))]
        may_be_silent = entry.outcome == "interrupted" or any(not run.texts for run in runs)
        if len(given) > 1 or not (given or may_be_silent or (not runs and entry.status == "dead")):
            yield f"{name} is {entry.status}, and its finals are {given}"
        elif given and not all(map(outcome.is_accounted_for, given[0])):
            yield f"only some of {given[0]} is there"
        elif given and entry.status == "done" and runs[0].style in ("send", "ask", "suspend"):
            text = f"{runs[0].events[0]} {'on the way' if runs[0].style == 'send' else 'question'}"
            intent = outcome.stored_as.get(text)
            is_withdrawn = intent and intent.progress.state is State.CANCELLED
            if not (outcome.is_accounted_for(text) or is_withdrawn):
                yield f"{text} is gone"


def _steps_are_kept(outcome):
    bot = outcome.world.bot
    yield from (f"{id} had its effect twice" for id, n in Counter(bot.effects).items() if n > 1)
    for entry in outcome.entries:
        runs = _runs_of(outcome, entry)
        for name in ("left", "right", "once"):
            if len({run.results[name] for run in runs if name in run.results} - {"in doubt"}) > 1:
                yield f"the step {name} of {entry.event.id} gave different results"
        if len({tuple(run.taken) for run in runs if run.count}) > 1:
            yield f"{entry.event.id} took different follow-ups in different runs"


def _state_commits_with_the_reply(outcome):
    counts = defaultdict(list)
    for run in outcome.world.bot.runs:
        if run.count and run.texts[0] in outcome.stored_as:
            counts[_entry(outcome, run.events[0]).event.conversation].append(run.count)
    stored = dict(outcome.world.disk.tx.execute("SELECT conversation, state FROM msglife_threads"))
    for chat in {*counts, *stored}:
        last = json.loads(stored.get(chat) or "{}").get("count", 0)
        if counts[chat] != list(range(1, last + 1)):
            yield f"the replies in {chat} counted {counts[chat]}, and its state says {last}"


def _an_answer_is_the_one_given(outcome):
    for run in outcome.world.bot.runs:
        if run.choice not in (None, "never asked", *outcome.world.bot.clicked[run.events[0]]):
            yield f"{run.events[0]} got {run.choice}, which nobody clicked"


def _effects_run(outcome):
    for intent in (*outcome.messages, *outcome.wordings):
        ids = {*intent.result().receipt.platform_message_ids}
        is_edit = intent.parts[0].operation is Operation.EDIT and not intent.progress.replaces
        if not is_edit and not ids <= outcome.world.committed:
            yield f"after_commit never heard of {sorted(ids - outcome.world.committed)}"
        is_undelivered = intent.progress.state not in (State.SENT, State.CANCELLED)
        if is_undelivered and intent.id not in outcome.world.reported:
            yield f"message_undelivered never heard of message {intent.id}"


def _no_preview_is_stale(outcome):
    """One stays if its creation ended unknown, or its final did not arrive. Both are reported."""
    for post in outcome.world.platform.visible:
        if post.is_preview:
            creation = outcome.intents.get(_token(post.created_by.call))
            key = outcome.world.preview_keys[post.created_by.call.id]
            finals = [intent for intent in outcome.messages if intent.preview == key]
            is_told = any(i and i.id in outcome.world.reported for i in (creation, *finals))
            if not finals and _may_be_unstored(outcome.world, post.text):
                is_told |= f"bot:{post.conversation}" in outcome.world.undelivered_unstored
            if not is_told:
                yield f"{post.id} still says {post.text!r}"


def _runs_of(outcome, entry):
    return [run for run in outcome.world.bot.runs if entry.event.id in run.events]


def _entry(outcome, event_id):
    return next(entry for entry in outcome.entries if entry.event.id == event_id)


def name_in(chat, text):
    """A text names one part, except that a broadcast or a fallback takes it to several chats."""
    return f"{text} in {chat}" if text.startswith(("b", "m")) else text


def _name(part, holder):
    text = part.text.text.partition("\n")[0]
    return f"notice for {part.reply_to}" if part.origin else name_in(holder.conversation, text)


def _token(call):
    return call.id.partition("-")[0]


def _may_be_unstored(world, text):
    name = text.partition(".")[0]
    return any(send.name == name and "durability" in send.options for send in world.sender.sends)


PROMISES = {
    "nothing accepted is lost": _nothing_is_lost,
    "a failure is true": _a_failure_is_true,
    "no repeat is unmarked": _repeats_are_marked,
    "order holds": _order_holds,
    "a turn has one final": _a_turn_has_one_final,
    "a finished step is not repeated": _steps_are_kept,
    "state commits with the reply": _state_commits_with_the_reply,
    "an answer is the one given": _an_answer_is_the_one_given,
    "effects run": _effects_run,
    "no preview is stale": _no_preview_is_stale,
}
