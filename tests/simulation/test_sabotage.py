"""The simulation can fail: each test breaks one of core's safety rules, and must be caught."""

import pytest
from attrs import evolve

from msglife_core._inbound import reply
from msglife_core._inbound.intake import Intake
from msglife_core._model.intent import State
from msglife_core._outbound import ledger
from msglife_core._outbound.dispatch import Dispatcher
from msglife_core._outbound.recovery import Recovery
from msglife_core._outbound.settle import Settler
from msglife_core._rules import ladder
from msglife_core._store import intents
from msglife_core._store.owned import OwnedStore
from msglife_core.sdk import Posted

from .world import World

MOST_SCHEDULES = 1000


def call_before_storing(patch):
    record = Settler.record

    async def record_all_but_attempts(self, intent, progress, parts=None):
        if progress.state is State.SENDING:
            intent.progress = progress
        else:
            await record(self, intent, progress, parts)

    patch(Dispatcher, "_begin_at_once", lambda *_: None)
    patch(Settler, "record", record_all_but_attempts)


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
    finish = reply.finish

    async def finish_in_two_commits(run, answer, *outcome):
        if answer.parts:
            await run.sending(reply._policy(run), with_preview=True).submit(answer)
        await finish(run, reply.NO_REPLY, *outcome)

    patch(reply, "finish", finish_in_two_commits)


def trust_absence_while_the_request_can_land(patch):
    patch(ladder, "is_proof", lambda *_: True)


def drop_what_a_crash_cut(patch):
    async def forget(self, intent):
        await self._owner.store.insist(lambda tx: intents.remove(tx, intent.id))
        intent.progress = evolve(intent.progress, state=State.CANCELLED)

    patch(Recovery, "adopt", forget)


def send_the_newest_first(patch):
    def newest(tx, *where):
        clause = f"account = ? AND conversation = ? AND {intents.QUEUED} ORDER BY id DESC"
        return next(iter(intents.select(tx, clause, *where)), None)

    patch(intents, "head", newest)


def owe_effects_only_in_memory(patch):
    patch(ledger, "owed_for", lambda *_: [])


def leave_a_replaced_preview(patch):
    patch(ledger, "stale_preview_removal", lambda *_: None)


def forget_the_queue_on_a_restart(patch):
    patch(intents, "conversations_waiting", lambda *_: [])


def let_a_store_error_escape_a_task(patch):
    async def write_once(self, work, on_failure=None):
        return await self.write(work)

    patch(OwnedStore, "insist", write_once)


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
    ],
)
def test_a_broken_rule_is_caught(sabotage, promise, monkeypatch):
    sabotage(monkeypatch.setattr)
    for seed in range(MOST_SCHEDULES):
        if promise in {finding.promise for finding in World(seed).run().findings}:
            print(f"{sabotage.__name__}: seed {seed}")
            break
    else:
        pytest.fail(f"{MOST_SCHEDULES} schedules did not notice.")
    monkeypatch.undo()
    assert not World(seed).run().findings
