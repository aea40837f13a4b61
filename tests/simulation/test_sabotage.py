"""The simulation can fail: each test breaks one of core's safety rules, and must be caught."""

from itertools import count, islice

import pytest
from attrs import evolve

from msglife_core._inbound.ask import Asker
from msglife_core._inbound.execute import Executor
from msglife_core._inbound.handler_limit import HandlerLimit
from msglife_core._inbound.receive import Intake
from msglife_core._inbound.reply import Replies
from msglife_core._inbound.steps import Steps
from msglife_core._inbound.thread_state import ThreadState
from msglife_core._model.intent import State
from msglife_core._model.options import Priority
from msglife_core._outbound import changes, lines, record, updates, wordings
from msglife_core._outbound.attempts import Attempts
from msglife_core._outbound.record import Recorder
from msglife_core._outbound.recovery import Recovery
from msglife_core._outbound.reports import Reports
from msglife_core._outbound.scheduler import Scheduler
from msglife_core._outbound.settle import Settler
from msglife_core._plugins.guard import Guard
from msglife_core._rules import delivery, fallbacks, ladder, outcomes
from msglife_core._store import broadcasts, claims, holders, intents, outbox, turns
from msglife_core._store.holding import HolderStore
from msglife_core._store.owned import OwnedStore
from msglife_core._store.questions import Choice
from msglife_core.sdk import Posted

from .store import Database
from .world import World, has_changes, has_several_hosts

MOST_SCHEDULES = 1000
# A rare fault takes most of those schedules to find, which on a busy machine takes minutes.
pytestmark = pytest.mark.timeout(900)


def call_before_storing(patch):
    record = Recorder.record

    async def record_all_but_attempts(self, intent, progress, parts=None):
        if progress.state is State.SENDING:
            intent.progress = progress
        else:
            await record(self, intent, progress, parts)

    patch(Attempts, "begin_now", lambda *_: None)
    patch(Recorder, "record", record_all_but_attempts)


def ack_before_the_journal(patch):
    accept = Intake.accept

    async def ack_and_accept(self, events, *, on_ack, **options):
        await on_ack()
        return await accept(self, events, **options)

    patch(Intake, "accept", ack_and_accept)


def retry_a_maybe(patch):
    failed = Settler.failed

    def failed_for_certain(self, intent, call, failure):
        return failed(self, intent, call, evolve(failure, posted=Posted.NO))

    patch(Settler, "failed", failed_for_certain)


def store_the_reply_before_completing_its_event(patch):
    async def submit_in_two_commits(self, reply, move):
        result = await self.outgoing(self._final_policy, preview=self.preview_if_made).submit(reply)
        await self._submitter.write(claims.move(move))
        return result

    patch(Replies, "submit_final", submit_in_two_commits)


def trust_absence_while_the_request_can_land(patch):
    patch(ladder, "is_proof", lambda *_: True)


def drop_what_a_crash_cut(patch):
    async def forget(self, intent):
        sql = "DELETE FROM msglife_intents WHERE id = ?"
        await self._store.write_until_committed(lambda tx: tx.execute(sql, (intent.id,)))
        intent.progress = evolve(intent.progress, state=State.CANCELLED)

    patch(Recovery, "doubt", forget)


def send_the_newest_first(patch):
    patch(intents, "_HEADS", intents._HEADS.replace("DESC, id LIMIT", "DESC, id DESC LIMIT"))


def owe_effects_only_in_memory(patch):
    patch(updates, "_owed_for_message", lambda *_: [])


def leave_a_replaced_preview(patch):
    patch(updates, "_removal_of_replaced_preview", lambda *_: None)


def forget_the_queue_on_a_restart(patch):
    patch(intents, "conversations_waiting", lambda *_: [])


def let_a_store_error_escape_a_task(patch):
    async def write_once(self, work, meanwhile=None):
        return await self.write(work)

    patch(OwnedStore, "write_until_committed", write_once)


def trust_the_wall_clock(patch):
    patch(delivery, "has_clock_stepped", lambda *_: False)


def ignore_priority(patch):
    def first_come(self, conversation):
        conversation.priority = Priority.NORMAL
        add(self, conversation)

    add = lines.Line.add
    patch(lines.Line, "add", first_come)


def give_lower_classes_nothing(patch):
    patch(lines, "_ORDERS", [tuple(Priority)])


def let_a_chat_keep_its_turn(patch):
    def to_the_front(self, conversation):
        conversation.line = self
        is_busy = conversation.behind is not None
        waiting = self.waiting[conversation.priority]
        waiting.insert(0 if is_busy else len(waiting), conversation)

    patch(lines.Line, "add", to_the_front)


def oversleep(patch):
    close = Scheduler._close
    patch(Scheduler, "_close", lambda self, line, until: close(self, line, until + 3))


def run_one_handler_at_a_time(patch):
    init = HandlerLimit.__init__
    patch(HandlerLimit, "__init__", lambda self, size: init(self, 1))


def guard_only_against_exceptions(patch):
    failed = Guard._failed
    patch(Guard, "_failed", lambda self, e: failed(self, e) if isinstance(e, Exception) else e)


def forget_finished_steps(patch):
    async def nothing(self):
        return {}

    patch(Steps, "_load", nothing)


def leave_the_start_of_a_step_unstored(patch):
    async def save_results(self, key, text):
        if text is not None:
            await save(self, key, text)

    save = Steps._save
    patch(Steps, "_save", save_results)


def drop_the_threads_state(patch):
    patch(ThreadState, "change", lambda self: None)


def read_a_click_by_the_reruns_order(patch):
    async def put(self, question, to, timeout):
        asked = await original(self, question, to, timeout)
        if reply := asked.reply:
            clicked = asked.question.choices.index(Choice(reply.label, reply.value))
            return asked._replace(reply=evolve(reply, value=question.choices[clicked].value))
        return asked

    original = Asker._put
    patch(Asker, "_put", put)


def cancel_what_is_in_flight(patch):
    def cancel(tx, account, conversation, key, now):
        return original(tx, account, conversation, key, now) or bool(
            (intent := intents.by_key(tx, account, key)) and intent.progress.state is State.SENDING
        )

    original = changes.cancel
    patch(changes, "cancel", cancel)


def leave_the_fallback_of_a_cancelled_message(patch):
    patch(changes, "_successor", lambda *_: None)


def keep_the_old_time(patch):
    patch(outcomes, "reschedule", lambda progress, *_: progress)


def send_each_wording_afresh(patch):
    neighbours = wordings._neighbours
    patch(wordings, "_neighbours", lambda intent, tx: (neighbours(intent, tx)[0], None, False))


def take_any_wording_for_shown(patch):
    patch(wordings, "_says", lambda part: None)


def leave_skipped_wordings_waiting(patch):
    async def nothing(*_):
        pass

    def newest_only_at_first(intent, tx):
        newest, shown, is_certain = neighbours(intent, tx)
        return intent if shown else newest, shown, is_certain

    neighbours = wordings._neighbours
    patch(wordings, "_neighbours", newest_only_at_first)
    patch(wordings.Wordings, "_outdate_between", nothing)


def trust_an_edit_in_doubt_not_to_land(patch):
    patch(record, "correction_for", lambda *_: None)


def cancel_words_that_an_earlier_wording_took(patch):
    patch(changes, "may_be_shown", lambda *_: False)


def fall_back_only_after_a_failure(patch):
    def go(tx, undelivered):
        original(tx, [update for update in undelivered if update.progress.state is State.FAILED])

    original = outbox._go_to_fallbacks
    patch(outbox, "_go_to_fallbacks", go)


def fall_back_at_the_first_doubt(patch):
    def store(tx, updates):
        original(tx, updates)
        in_doubt = [u for u in updates if u.progress.state is State.UNKNOWN_AFTER_SEND]
        outbox._go_to_fallbacks(tx, in_doubt)

    original = outbox._store_consequences
    patch(outbox, "_store_consequences", store)


def leave_a_fallback_unmarked(patch):
    patch(fallbacks, "as_copy", lambda parts, markable: parts)


def stop_only_those_without_an_intent(patch):
    patch(broadcasts, "take_back", lambda *_: None)


def add_every_recipient_of_a_repeated_call(patch):
    again = "ON CONFLICT DO UPDATE SET place = excluded.place"
    patch(broadcasts, "_ADD", broadcasts._ADD.replace("ON CONFLICT DO NOTHING", again))


def forget_a_broadcast_on_a_restart(patch):
    wake_all = Scheduler.wake_all

    def wake_all_but_the_feed(self):
        self._feed.look_again = lambda: None
        wake_all(self)
        del self._feed.look_again

    patch(Scheduler, "wake_all", wake_all_but_the_feed)


def count_the_held_as_sent(patch):
    def progress(tx, broadcast):
        counts = original(tx, broadcast)
        return evolve(counts, sent=counts.sent + counts.held, held=0)

    original = broadcasts.progress
    patch(broadcasts, "progress", progress)


def drop_a_report_that_is_early(patch):
    async def act_once(self, report, age):
        await act_on(self, report, age)
        return True

    act_on = Reports._act_on
    patch(Reports, "_act_on", act_once)


def store_without_the_holders_lease(patch):
    patch(HolderStore, "write", lambda self, work: self._store.write(work))


def take_every_other_host_for_dead(patch):
    async def all_of_them(self, names):
        return names

    patch(Database, "departed", all_of_them)


def keep_the_turns_of_a_dead_host(patch):
    patch(holders, "dismiss", lambda tx, name, now: None)


def claim_after_leaving(patch):
    patch(Executor, "stop_claiming", lambda self: None)


def keep_a_wait_from_the_owner(patch):
    signals_for = turns.signals_for
    patch(turns, "signals_for", lambda thread, waits=False: signals_for(thread))


def assert_caught(sabotage, promise, monkeypatch, is_wanted):
    sabotage(monkeypatch.setattr)
    for seed in islice(filter(is_wanted, count()), MOST_SCHEDULES):
        if promise in {finding.promise for finding in World(seed).run().findings}:
            print(f"{sabotage.__name__}: seed {seed}")
            break
    else:
        pytest.fail(f"{MOST_SCHEDULES} schedules did not notice.")
    monkeypatch.undo()
    assert not World(seed).run().findings


@pytest.mark.parametrize(
    ("sabotage", "promise"),
    [
        (call_before_storing, "no repeat is unmarked"),
        (ack_before_the_journal, "what is acknowledged is journalled"),
        (retry_a_maybe, "no repeat is unmarked"),
        (store_the_reply_before_completing_its_event, "a turn has one final"),
        (trust_absence_while_the_request_can_land, "no repeat is unmarked"),
        (drop_what_a_crash_cut, "nothing accepted is lost"),
        (send_the_newest_first, "order holds"),
        (owe_effects_only_in_memory, "effects run"),
        (leave_a_replaced_preview, "no preview is stale"),
        (forget_the_queue_on_a_restart, "everything settles"),
        (let_a_store_error_escape_a_task, "no task dies"),
        (guard_only_against_exceptions, "everything settles"),
        (forget_finished_steps, "a finished step is not repeated"),
        (leave_the_start_of_a_step_unstored, "a finished step is not repeated"),
        (drop_the_threads_state, "state commits with the reply"),
        (read_a_click_by_the_reruns_order, "an answer is the one given"),
    ],
)
def test_a_broken_rule_is_caught(sabotage, promise, monkeypatch):
    assert_caught(sabotage, promise, monkeypatch, lambda seed: not has_changes(seed))


def test_trusting_the_wall_clock_is_caught(monkeypatch):
    def is_wanted(seed):
        world = World(seed)
        return world.awaits_a_clock_jump and world.platform.kind.history

    assert_caught(trust_the_wall_clock, "no repeat is unmarked", monkeypatch, is_wanted)


@pytest.mark.parametrize(
    ("sabotage", "promise"),
    [
        (ignore_priority, "the urgent go first"),
        (give_lower_classes_nothing, "nobody starves"),
        (let_a_chat_keep_its_turn, "nobody starves"),
        (oversleep, "waits are bounded"),
        (run_one_handler_at_a_time, "waits are bounded"),
    ],
)
def test_a_broken_rule_about_waiting_is_caught(sabotage, promise, monkeypatch):
    assert_caught(sabotage, promise, monkeypatch, lambda seed: World(seed).is_sound)


@pytest.mark.parametrize(
    ("sabotage", "promise"),
    [
        (cancel_what_is_in_flight, "a cancel is true"),
        (leave_the_fallback_of_a_cancelled_message, "a cancel is true"),
        (keep_the_old_time, "a moved message waits"),
        (send_each_wording_afresh, "an upsert is one message"),
        (take_any_wording_for_shown, "the last wording wins"),
        (trust_an_edit_in_doubt_not_to_land, "the last wording wins"),
        (cancel_words_that_an_earlier_wording_took, "a cancel is true"),
        (leave_skipped_wordings_waiting, "no wording comes back"),
        (fall_back_only_after_a_failure, "a fallback goes when it must"),
        (fall_back_at_the_first_doubt, "a fallback goes when it must"),
        (leave_a_fallback_unmarked, "a fallback is marked after a hold"),
        (stop_only_those_without_an_intent, "a stopped broadcast starts nobody"),
        (add_every_recipient_of_a_repeated_call, "no repeat is unmarked"),
        (forget_a_broadcast_on_a_restart, "everything settles"),
        (count_the_held_as_sent, "a broadcast's counts are true"),
        (drop_a_report_that_is_early, "a late failure is told"),
    ],
)
def test_a_broken_rule_about_changes_is_caught(sabotage, promise, monkeypatch):
    assert_caught(sabotage, promise, monkeypatch, has_changes)


@pytest.mark.parametrize(
    ("sabotage", "promise"),
    [
        (store_without_the_holders_lease, "a lost turn stores nothing"),
        (take_every_other_host_for_dead, "a live host keeps its turns"),
        (keep_the_turns_of_a_dead_host, "everything settles"),
        (claim_after_leaving, "everything settles"),
        (keep_a_wait_from_the_owner, "everything settles"),
    ],
)
def test_a_broken_rule_about_hosts_is_caught(sabotage, promise, monkeypatch):
    assert_caught(sabotage, promise, monkeypatch, has_several_hosts)
