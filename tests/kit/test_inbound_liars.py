"""The suite fails channels that misreport what people do, each for the right reason."""

import html
import secrets

import pytest
from attrs import evolve

from msglife_core.sdk import EventKind, MediaKind, hookimpl
from msglife_core.sdk.simulator import Speaker
from msglife_core.testing import ConformanceSuite as Suite
from msglife_core.testing import FakeChannel, FakeChat

WHO_WHAT_WHERE = Suite.test_an_event_says_who_wrote_what_and_where
GROUPS = Suite.test_a_group_tells_people_apart_and_has_chatter
STRANGERS = Suite.test_a_bot_or_an_impostor_is_known_for_one
ATTACHMENTS = Suite.test_attachments_can_be_read


def misreporting(clock, change):
    class Misreports(FakeChannel):
        async def accept(self, event, inbox):
            await inbox.accept([change(event)], on_ack=lambda: self.chat.acknowledge(event))

    return FakeChat(clock, channel=Misreports)


def sender(**changes):
    return lambda event: evolve(event, sender=evolve(event.sender, **changes))


def media(**changes):
    return lambda event: evolve(event, media=tuple(evolve(m, **changes) for m in event.media))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (sender(id="owner"), "not 'owner'"),
        (sender(name=""), "sender's name"),
        (sender(is_verified=False), "unverified"),
        (lambda event: evolve(event, text=" ".join(event.text.split())), "as it was typed"),
        (lambda event: evolve(event, message_id="0"), "`message_id`"),
        (lambda event: evolve(event, message_id=None), "`message_id`"),
        (lambda event: evolve(event, reply_to=event.id), "`reply_to`"),
        (lambda event: evolve(event, quoted=event.text), "`quoted`"),
        (lambda event: evolve(event, thread=None), "the thread is wrong"),
        (lambda event: evolve(event, thread=event.thread or event.id), "the thread is wrong"),
        (lambda event: evolve(event, sent_at=event.sent_at * 1000), "`sent_at`"),
        (lambda event: evolve(event, raw=None), "`raw`"),
    ],
)
async def test_a_wrong_field(clock, caught, change, complaint):
    await caught(misreporting(clock, change), WHO_WHAT_WHERE, complaint)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda event: evolve(event, text=html.escape(event.text)), "as it was typed"),
        (lambda event: evolve(event, thread=None), "the thread is wrong"),
        (sender(is_verified=False), "unverified"),
    ],
)
async def test_a_wrong_field_in_edits_alone(clock, caught, change, complaint):
    chat = misreporting(clock, lambda e: change(e) if e.kind is EventKind.EDIT else e)
    await caught(chat, Suite.test_each_edit_is_heard, complaint)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (sender(id="person"), "not 'person'"),
        (lambda event: evolve(event, is_group=False), "`is_group`"),
        (lambda event: evolve(event, raw={"addressed": True}), "not addressed"),
    ],
)
async def test_a_misread_group(clock, caught, change, complaint):
    await caught(misreporting(clock, change), GROUPS, complaint)


@pytest.mark.parametrize(
    ("speaker", "change", "complaint"),
    [
        (Speaker.BOT, sender(is_bot=False), "taken for a person"),
        (Speaker.IMPOSTOR, sender(is_verified=True), "counts as verified"),
        (Speaker.FAILING_BOT, lambda event: evolve(event, origin=None), "origin tag"),
    ],
)
async def test_a_trusted_stranger(clock, caught, speaker, change, complaint):
    await caught(misreporting(clock, change), STRANGERS, complaint, speaker=speaker)


@pytest.mark.parametrize("field", ["reply_to", "quoted"])
async def test_a_reply_that_answers_nothing(clock, caught, field):
    chat = misreporting(clock, lambda event: evolve(event, **{field: ""}))
    await caught(
        chat, Suite.test_a_reply_says_what_it_answers, "`reply_to`|`quoted`", place="group"
    )


async def test_an_edit_taken_for_a_message(clock, caught):
    chat = misreporting(clock, lambda event: evolve(event, kind=EventKind.MESSAGE))
    await caught(chat, Suite.test_each_edit_is_heard, "came as a message")


async def test_clicks_that_share_an_id(clock, caught):
    chat = misreporting(clock, lambda event: evolve(event, id=event.message_id))
    await caught(chat, Suite.test_each_click_says_who_clicked_what, "no turn", patience=1)


async def test_an_id_made_of_the_text(clock, caught):
    chat = misreporting(clock, lambda event: evolve(event, id=event.conversation + event.text))
    await caught(chat, Suite.test_equal_texts_are_different_messages, "must be unique")


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        (Suite.test_a_redelivery_starts_no_turn, "the same every time"),
        (Suite.test_an_event_is_the_same_when_it_comes_again, "differs from the first"),
    ],
)
async def test_a_random_id(clock, caught, check, complaint):
    chat = misreporting(clock, lambda event: evolve(event, id=secrets.token_hex()))
    await caught(chat, check, complaint)


async def test_a_first_start_that_answers_history(clock, caught):
    class Nostalgic(FakeChannel):
        @hookimpl
        async def receive(self, inbox):
            async for event in self.chat.deliveries():
                await self.accept(event, inbox)

    chat = FakeChat(clock, channel=Nostalgic)
    await caught(chat, Suite.test_a_first_start_skips_history, "serving_since")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (media(name="file"), "file"),
        (media(kind=MediaKind.FILE), "came as a file"),
        (media(size=1), "size of one.png"),
        (lambda event: evolve(event, album=None), "one turn"),
        (lambda event: evolve(event, album_position=-int(event.id)), "content of one.png"),
    ],
)
async def test_a_misdescribed_attachment(clock, caught, change, complaint):
    await caught(misreporting(clock, change), ATTACHMENTS, complaint, what="an album")


async def test_a_download_that_stops_short(clock, caught):
    class Hasty(FakeChannel):
        @hookimpl
        async def fetch_media(self, media):
            yield self.chat.uploads[media.ref][:65_536]

    await caught(FakeChat(clock, channel=Hasty), ATTACHMENTS, "content of", what="a document")


async def test_a_deletion_that_names_no_message(clock, caught):
    chat = misreporting(clock, lambda event: event if event.text else evolve(event, message_id="0"))
    await caught(chat, Suite.test_what_is_unsent_leaves_the_history, "leaves nothing")


async def test_a_paste_that_is_heard_in_pieces(clock, caught):
    class Cuts(FakeChat):
        async def paste(self, conversation, text):
            return [await self.say(conversation, piece) for piece in (text[:4000], text[4000:])]

    await caught(Cuts(clock), Suite.test_a_long_paste_is_one_turn, "must be heard whole")
