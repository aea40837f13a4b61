"""The suite fails channels that lie, each for the right reason."""

import logging
import secrets

import pytest
from attrs import evolve

from msglife_core.sdk import (
    AckPolicy,
    FailureKind,
    NotSent,
    OwnMessage,
    PlatformError,
    Posted,
    Prepared,
    Sent,
    Unresolved,
    hookimpl,
    match_history,
)
from msglife_core.sdk.simulator import ChatMessage
from msglife_core.testing import ConformanceSuite, FakeChannel, FakeChat, Fault, Guarantee

LOST_ANSWER = ConformanceSuite.test_a_lost_answer_loses_and_repeats_nothing
CRASHES = ConformanceSuite.test_a_crash_at_any_step_loses_and_repeats_nothing
EACH_KIND = ConformanceSuite.test_no_kind_of_content_is_lost_repeated_or_changed
RECONCILING = ConformanceSuite.test_reconciling_tells_the_truth


def changing_each_part(**changes):
    class Changes(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            return await super().send(evolve(call, part=evolve(call.part, **changes)), context)

    return Changes


def always_reconciling_as(verdict):
    class Reconciles(FakeChannel):
        @hookimpl
        async def reconcile_unknown_send(self):
            return verdict

    return Reconciles


async def test_a_dropped_silent(clock, caught):
    chat = FakeChat(clock, channel=changing_each_part(silent=False))
    await caught(chat, ConformanceSuite.test_silent, "the message notified")


async def test_pinging_by_default(clock, caught):
    chat = FakeChat(clock, channel=changing_each_part(mentions=True))
    await caught(chat, ConformanceSuite.test_mentions_ping_nobody_by_default, "@everyone")


@pytest.mark.parametrize("idempotent_for", [0, float("inf")])
async def test_a_false_not_sent_even_behind_a_good_nonce(clock, caught, idempotent_for):
    channel = always_reconciling_as(NotSent())
    chat = FakeChat(clock, reconciles=True, idempotent_for=idempotent_for, channel=channel)
    await caught(chat, RECONCILING, "`NotSent` for a message that is there", posted=True)


async def test_a_false_sent(clock, caught):
    chat = FakeChat(clock, reconciles=True, channel=always_reconciling_as(Sent("999")))
    await caught(chat, RECONCILING, "never posted", posted=False)


async def test_a_reconcile_hook_that_never_knows(clock, caught):
    chat = FakeChat(clock, reconciles=True, channel=always_reconciling_as(Unresolved()))
    await caught(chat, RECONCILING, "never found the message", posted=True)


@pytest.mark.parametrize("fault", [Fault.HANG_UP, Fault.POST_THEN_HANG_UP])
async def test_a_hidden_retry(clock, caught, fault):
    chat = FakeChat(clock, channel=retrying_if(lambda call: True))
    await caught(chat, LOST_ANSWER, "retries by itself", fault=fault)


async def test_an_unstable_nonce(clock, caught):
    class Forgets(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            fresh = Prepared(nonce=secrets.token_hex())
            return await super().send(evolve(call, prepared=fresh), context)

    chat = FakeChat(clock, idempotent_for=180, channel=Forgets)
    await caught(chat, LOST_ANSWER, "2 times, with no mark", fault=Fault.POST_THEN_ERROR)


async def test_a_nonce_that_does_not_survive_a_restart(clock, caught):
    class Salts(FakeChannel):
        @hookimpl
        async def open(self):
            self.salt = secrets.token_hex()
            yield

        @hookimpl
        async def send(self, call, context):
            salted = Prepared(nonce=self.salt + call.id)
            return await super().send(evolve(call, prepared=salted), context)

    chat = FakeChat(clock, idempotent_for=180, channel=Salts)
    await caught(chat, CRASHES, "2 times, with no mark")


async def test_an_overstated_window(clock, caught):
    class Boasts(FakeChannel):
        @hookimpl
        def prepare(self, call):
            return Prepared(nonce=call.id, repeat_safe_for=3600)

    chat = FakeChat(clock, idempotent_for=180, channel=Boasts)
    check = ConformanceSuite.test_a_late_restart_repeats_nothing
    await caught(chat, check, "2 times, with no mark", share_of_window=0.9)


async def test_a_server_error_taken_as_proof(clock, caught):
    class Assumes(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            try:
                return await super().send(call, context)
            except PlatformError:
                raise PlatformError(FailureKind.TRANSIENT, "502", posted=Posted.NO) from None

    chat = FakeChat(clock, channel=Assumes)
    await caught(chat, LOST_ANSWER, "unposted that had posted", fault=Fault.POST_THEN_ERROR)


@pytest.mark.parametrize(
    ("answer", "complaint"), [(None, "no fault injected"), (Sent("made-up"), "does not have")]
)
async def test_success_without_the_real_id(clock, caught, answer, complaint):
    class Vague(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            await super().send(call, context)
            return answer

    check = ConformanceSuite.test_literal_text_arrives_as_typed
    await caught(FakeChat(clock, channel=Vague), check, complaint, patience=0.2)


async def test_an_ack_before_the_journal(clock, caught):
    class Hasty(FakeChannel):
        async def accept(self, event, inbox):
            await self.chat.acknowledge(event)
            await inbox.accept([event])

    check = ConformanceSuite.test_nothing_is_acknowledged_before_the_journal
    chat = FakeChat(clock, channel=Hasty)
    await caught(chat, check, "journal had refused", policy=AckPolicy.AFTER_RECEIVE_RECORD)


async def test_an_ack_that_ignores_the_policy(clock, caught):
    class Impatient(FakeChannel):
        async def accept(self, event, inbox):
            await inbox.accept([event])
            await self.chat.acknowledge(event)

    chat = FakeChat(clock, channel=Impatient, ack_policies=(AckPolicy.AFTER_DURABLE_SEND,))
    check = ConformanceSuite.test_each_ack_policy_acknowledges_at_its_moment
    await caught(chat, check, "did not wait for the reply")


async def test_a_webhook_that_checks_its_secret_only_if_one_is_given(clock, caught):
    class Trusting(FakeChannel):
        @hookimpl
        async def handle_webhook(self, request, inbox):
            headers = {"x-token": self.settings.token.reveal(), **request.headers}
            return await super().handle_webhook(evolve(request, headers=headers), inbox)

    chat = FakeChat(clock, channel=Trusting, webhook=True)
    await caught(chat, ConformanceSuite.test_a_forged_webhook_is_refused, "forged webhook got 200")


async def test_an_empty_hook(clock, caught):
    class Idle(FakeChannel):
        @hookimpl
        async def react(self):
            pass

    chat = FakeChat(clock, channel=Idle)
    await caught(chat, ConformanceSuite.test_react, "never showed", patience=0.5)


async def test_a_flag_that_cannot_be_exercised(clock, caught):
    class NoExample(FakeChat):
        native_example = {}  # noqa: RUF012

    await caught(NoExample(clock), ConformanceSuite.test_payload, "no `native_example`")


async def test_a_token_in_the_log(clock, caught):
    class Chatty(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            logging.getLogger("chatty").debug("POST /%s", self.settings.token.reveal())
            return await super().send(call, context)

    check = ConformanceSuite.test_credentials_stay_out_of_logs_and_the_store
    await caught(FakeChat(clock, channel=Chatty), check, "`token` shows in the log")


async def test_a_guarantee_that_was_not_earned(clock, caught):
    await caught(
        FakeChat(clock),
        LOST_ANSWER,
        "expected to be 'exactly once'",
        guarantee=Guarantee.EXACTLY_ONCE,
        fault=Fault.HANG_UP,
    )


def reconciling_from(choose):
    """A channel that sees only what `choose` picks of the history."""

    class Shortsighted(FakeChannel):
        @hookimpl
        async def reconcile_unknown_send(self, call, context):
            recent = choose(self.chat.read_history(call.conversation, call.first_attempt_at - 1))
            found = [OwnMessage(message.id, message.text == call.body) for message in recent]
            return await match_history(call, context, found)

    return Shortsighted


async def test_a_second_copy_under_the_same_id(clock, caught):
    class ClientIds(FakeChat):
        def post(self, call, files):
            copy = ChatMessage(
                id=call.id, conversation=call.conversation, sender="bot", from_bot=True, at=0
            )
            return [self.chats.add(evolve(copy, text=call.body)).id]

    chat = ClientIds(clock, idempotent_for=3600)
    await caught(chat, LOST_ANSWER, "2 times, with no mark", fault=Fault.POST_THEN_ERROR)


def retrying_if(condition):
    class Retries(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            try:
                return await super().send(call, context)
            except PlatformError:
                if not condition(call):
                    raise
                return await super().send(call, context)

    return Retries


@pytest.mark.parametrize(
    ("kind", "field"),
    [("file", "files"), ("poll", "poll"), ("buttons", "buttons"), ("text", "thread")],
)
async def test_a_hidden_retry_of_one_kind(clock, caught, kind, field):
    chat = FakeChat(clock, channel=retrying_if(lambda call: getattr(call.part, field)))
    await caught(chat, EACH_KIND, "retries by itself", kind=kind)


async def test_a_hidden_retry_of_previews(clock, caught):
    chat = FakeChat(clock, channel=retrying_if(lambda call: call.is_preview))
    await caught(chat, ConformanceSuite.test_a_preview_in_doubt_is_not_retried, "retries by itself")


@pytest.mark.parametrize(
    "loss", [{"thread": None}, {"reply_to": None}, {"silent": False}, {"buttons": ()}], ids=str
)
async def test_a_second_attempt_that_forgets(clock, caught, loss):
    class Forgets(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            part = evolve(call.part, **loss) if call.last_failure else call.part
            return await super().send(evolve(call, part=part), context)

    await caught(FakeChat(clock, channel=Forgets), EACH_KIND, "arrived changed", kind="buttons")


async def test_reconciling_that_ignores_threads(clock, caught):
    channel = reconciling_from(lambda recent: [m for m in recent if not m.thread])
    chat = FakeChat(clock, reconciles=True, channel=channel)
    await caught(chat, EACH_KIND, "more than once, with no mark", kind="text")


@pytest.mark.parametrize("newest", [1, 100])
async def test_reconciling_that_reads_only_the_newest(clock, caught, newest):
    chat = FakeChat(clock, reconciles=True, channel=reconciling_from(lambda all: all[-newest:]))
    check = ConformanceSuite.test_reconciling_finds_each_kind_in_a_busy_chat
    await caught(chat, check, "expected to be 'exactly once'", guarantee=Guarantee.EXACTLY_ONCE)


async def test_reconciling_that_takes_one_file_for_another(clock, caught):
    chat = FakeChat(clock, reconciles=True, without=["thread"], channel=reconciling_from(list))
    check = ConformanceSuite.test_reconciling_takes_no_other_message_for_the_send
    await caught(chat, check, "The file was never posted")


async def test_a_hidden_history_taken_for_an_empty_one(clock, caught):
    class Blind(FakeChat):
        def read_history(self, conversation, since):
            return super().read_history(conversation, since) if self.history_readable else []

    check = ConformanceSuite.test_a_hidden_history_proves_nothing
    await caught(Blind(clock, reconciles=True), check, "2 times, with no mark")


async def test_the_wrong_emoji(clock, caught):
    class Likes(FakeChannel):
        @hookimpl
        async def react(self, call):
            await super().react(evolve(call, part=evolve(call.part, emoji="👍")))

    await caught(FakeChat(clock, channel=Likes), ConformanceSuite.test_react, "They show as")


async def test_swapped_file_names(clock, caught):
    class Swaps(FakeChat):
        def post(self, call, files):
            names, contents = zip(*files, strict=True) if files else ((), ())
            return super().post(call, list(zip(names[::-1], contents, strict=True)))

    await caught(Swaps(clock), ConformanceSuite.test_media, "pixel1.png arrived as pixel2.png")


async def test_a_link_button_that_the_platform_refuses(clock, caught):
    class Refused(FakeChannel):
        @hookimpl
        async def send(self):
            raise PlatformError(FailureKind.INVALID_PAYLOAD, "no URL", posted=Posted.NO)

    check = ConformanceSuite.test_a_link_button_shows_unless_validate_refuses_it
    await caught(FakeChat(clock, channel=Refused), check, "With no fault injected")


async def test_an_edit_without_its_native_options(clock, caught):
    class Plain(FakeChannel):
        @hookimpl
        async def edit(self, call):
            await super().edit(evolve(call, part=evolve(call.part, native={})))

    check = ConformanceSuite.test_an_edit_carries_native_options
    await caught(FakeChat(clock, channel=Plain), check, "lost its `native`", patience=1)


async def test_a_large_photo_that_the_platform_refuses(clock, caught):
    class SmallOnly(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            if any(file.size > 10_000_000 for file in call.part.files):
                raise PlatformError(FailureKind.INVALID_PAYLOAD, "too big", posted=Posted.NO)
            return await super().send(call, context)

    check = ConformanceSuite.test_each_kind_of_file_arrives_unless_validate_refuses_it
    await caught(FakeChat(clock, channel=SmallOnly), check, "With no fault injected")
