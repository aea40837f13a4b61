"""The suite fails channels whose faults show only in unusual situations, and says what it skips."""

import html
import secrets
from contextlib import asynccontextmanager

import anyio
import pytest
from attrs import evolve

from msglife_core.sdk import (
    Event,
    EventKind,
    FailureKind,
    OwnMessage,
    PlatformError,
    Posted,
    Prepared,
    Sender,
    hookimpl,
    match_history,
    not_posted,
)
from msglife_core.sdk.simulator import Speaker
from msglife_core.testing import ConformanceSuite as Suite
from msglife_core.testing import FakeChannel, FakeChat

OUTAGE = Suite.test_a_long_outage_loses_nothing


def changing(kind, **changes):
    class Changes(FakeChannel):
        async def accept(self, event, inbox):
            fresh = {name: make() for name, make in changes.items()} if event.kind is kind else {}
            await inbox.accept(
                [evolve(event, **fresh)], on_ack=lambda: self.chat.acknowledge(event)
            )

    return Changes


def scanning(*, margin):
    class Scans(FakeChannel):
        @hookimpl
        async def reconcile_unknown_send(self, call, context):
            recent = self.chat.read_history(call.conversation, call.first_attempt_at - margin)
            found = [
                OwnMessage(m.id, (m.text, m.thread) == (call.body, call.part.thread) != ("", None))
                for m in recent
                if m.text.startswith(("Album", "a moment"))
            ]
            return await match_history(call, context, found[-1:])

    return Scans


async def test_a_scan_with_no_margin_for_clock_error(clock, caught):
    chat = FakeChat(clock, reconciles=True, channel=scanning(margin=0))
    await caught(chat, Suite.test_reconciling_allows_for_clock_error, "begin the scan earlier")


async def test_a_scan_that_compares_only_the_words(clock, caught):
    chat = FakeChat(clock, reconciles=True, channel=scanning(margin=5))
    await caught(chat, Suite.test_reconciling_takes_no_other_message_for_the_send, "The album")


async def test_a_scan_that_takes_a_persons_message_for_the_bots(clock, caught):
    class Gullible(FakeChannel):
        @hookimpl
        async def reconcile_unknown_send(self, call, context):
            everybodys = self.chat.chats.history(call.conversation)
            found = [OwnMessage(m.id, m.text == call.body) for m in everybodys]
            return await match_history(call, context, found)

    chat = FakeChat(clock, reconciles=True, channel=Gullible)
    await caught(chat, Suite.test_a_persons_words_are_not_taken_for_the_send, "somebody else's")


async def test_an_edit_that_is_not_escaped(clock, caught):
    class Careless(FakeChannel):
        @hookimpl
        async def edit(self, call):
            await super().edit(evolve(call, body=html.unescape(call.body)))

    await caught(FakeChat(clock, channel=Careless), Suite.test_edit, "Expected", patience=0.5)


async def test_a_misspelt_promise_of_the_simulator(clock, caught):
    chat = FakeChat(clock)
    chat.always_given = frozenset({"sentat"})
    with pytest.raises(AssertionError, match="has no 'sentat'; did you mean 'sent_at'"):
        await caught(chat, Suite.test_edit, None)


async def test_failure_notices_that_share_a_nonce(clock, caught):
    class Tags(FakeChannel):
        @hookimpl
        def prepare(self, call):
            return Prepared(nonce=call.part.origin or call.id)

    chat = FakeChat(clock, idempotent_for=180, channel=Tags)
    check = Suite.test_a_failure_notice_carries_its_origin_tag
    await caught(chat, check, "No failure notice", patience=2)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [({"is_group": lambda: True}, "is_group"), ({"sender": lambda: Sender("us")}, "as verified")],
)
async def test_a_misdescribed_deletion(clock, caught, changes, complaint):
    chat = FakeChat(clock, channel=changing(EventKind.DELETED, **changes))
    await caught(chat, Suite.test_what_is_unsent_leaves_the_history, complaint)


async def test_a_click_with_a_random_id(clock, caught):
    chat = FakeChat(clock, channel=changing(EventKind.CLICK, id=secrets.token_hex))
    check = Suite.test_an_action_has_the_same_id_when_it_comes_again
    await caught(chat, check, "came under the ids", action="click")


async def test_progress_that_only_the_journal_remembers(clock, caught):
    class NeverAcknowledges(FakeChannel):
        async def accept(self, event, inbox):
            await inbox.accept([event])

    chat = FakeChat(clock, channel=NeverAcknowledges)
    chat.page_size = 2
    await caught(chat, OUTAGE, "After a month", crashes=False)


async def test_a_backlog_that_is_acknowledged_and_kept_in_memory(clock, caught):
    class Hoards(FakeChannel):
        async def accept(self, event, inbox):
            if event.text == "missed 0":
                self.chat.acknowledged.update(self.chat.events)
            await super().accept(event, inbox)

    chat = FakeChat(clock, channel=Hoards)
    chat.page_size = 2
    await caught(chat, OUTAGE, "only a part", crashes=True, patience=2)


async def test_a_bug_that_reconnecting_hides(clock, caught):
    tripped = []

    class Trips(FakeChannel):
        async def accept(self, event, inbox):
            if event.text == "yes" and not tripped:
                tripped.append(event)
                raise KeyError("author")
            await super().accept(event, inbox)

    chat = FakeChat(clock, channel=Trips)
    await caught(chat, Suite.test_equal_texts_are_different_messages, "raised KeyError")


async def test_a_copy_of_a_post_that_got_no_id(clock, caught):
    class Schedules(FakeChat):
        is_withholding = False

        def withhold_next_id(self):
            self.is_withholding = True

        def post(self, call, files):
            ids = super().post(call, files)
            if self.is_withholding:
                self.is_withholding = False
                raise PlatformError(FailureKind.UNKNOWN, "scheduled")
            return ids

    await caught(Schedules(clock), Suite.test_a_post_that_gets_no_id_is_not_copied, "may_resend")


async def test_a_burst_that_is_not_paced(clock, caught):
    class Limited(FakeChat):
        posted_at = -10

        def limit_rates(self):
            self.posted_at = self.clock.monotonic()

        def post(self, call, files):
            if self.clock.monotonic() < self.posted_at + 1:
                raise PlatformError(FailureKind.RATE_LIMIT, "slow", posted=Posted.NO, retry_after=1)
            self.limit_rates()
            return super().post(call, files)

    await caught(Limited(clock), Suite.test_a_burst_stays_within_the_rate_limits, "too often")


async def test_a_request_that_gives_up_before_its_long_poll(clock, caught):
    pytest.importorskip("aiohttp")

    class Impatient(FakeChannel):
        @hookimpl
        async def receive(self, inbox, context):
            async def poll():
                await context.http.request("GET", self.chat.url, timeout=20)

            async with anyio.create_task_group() as tasks:
                tasks.start_soon(poll)
                await super().receive(inbox)

    class HoldsPolls(FakeChat):
        poll_seconds = 25

        @asynccontextmanager
        async def serving(self):
            async with await anyio.create_tcp_listener(local_host="127.0.0.1") as listener:
                self.url = (
                    f"http://127.0.0.1:{listener.extra(anyio.abc.SocketAttribute.local_port)}"
                )
                yield

    chat = HoldsPolls(clock, channel=Impatient)
    await caught(
        chat, Suite.test_a_long_poll_is_given_time_to_end, "hold a poll for 25", patience=1
    )


async def test_a_rare_event_that_is_misread(clock, caught):
    class Waves(FakeChat):
        async def cause_rare_events(self, group):
            place = {"conversation": group, "is_group": True}
            meant = Event(id="", kind="other", text="wave", sender=Sender("person"), **place)
            return [(meant, await self.do_something_else(group))]

    chat = Waves(clock, channel=changing(EventKind.OTHER, text=lambda: "nod"))
    await caught(chat, Suite.test_each_rare_event_is_true, "only the heard.*'wave'.*'nod'")


async def test_a_deleted_thread_that_counts_as_a_lost_recipient(clock, caught):
    class Deletes(FakeChat):
        def remove_thread(self, conversation, thread):
            def refuse(call, files):
                raise not_posted("no such thread", FailureKind.NOT_FOUND, recipient_gone=True)

            self.post = refuse

    await caught(Deletes(clock), Suite.test_a_deleted_thread_is_no_lost_recipient, "still there")


async def test_a_skip_names_what_the_simulator_needs(clock, caught):
    class HasNoImpostor(FakeChat):
        async def say_in_group(self, group, text, **options):
            raise NotImplementedError

    check = Suite.test_a_bot_or_an_impostor_is_known_for_one
    with pytest.raises(pytest.skip.Exception, match=r"not verified.*`Speaker\.IMPOSTOR`"):
        await caught(HasNoImpostor(clock), check, None, speaker=Speaker.IMPOSTOR)
    with pytest.raises(pytest.skip.Exception, match="give the simulator `limit_rates`"):
        await caught(FakeChat(clock), Suite.test_a_burst_stays_within_the_rate_limits, None)
