"""No payload may wedge a source: whatever events it gives, the journal gives back.

Each reader below goes through a plugin's own code, as far as its call of `Inbox.accept`.
Matrix's parser is fuzzed in its own tests.
"""

import json
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from hypothesis import given

from msglife_core._inbound.storable import storable
from msglife_core._store import codec
from msglife_core.sdk import Clock, Event, EventKind, Identity, Secret, WebhookRequest

from . import payloads
from .mutations import damaged, each_single_change, seeded


def context_of(bot, **state):
    return SimpleNamespace(
        account="bot",
        identity=Identity(bot, "@bot"),
        clock=Clock(),
        state=state,
        confirm=AsyncMock(),
        receipted_ids=AsyncMock(return_value={"G1"}),
    )


async def telegram(payload, inbox):
    from msglife_telegram import inbound

    # Telegram itself numbers an update.
    update = payload | {"update_id": 1}
    # A first start compares each update's date.
    assert isinstance(inbound.date_of(update), int | float | None)
    inbound.opens_with_mention(update)
    await inbox.accept(inbound.events_of([update], Identity("42", "@bot")))


async def discord(payload, inbox):
    from msglife_discord import Settings
    from msglife_discord.backfill import Backfill
    from msglife_discord.directory import Directory
    from msglife_discord.dispatches import Dispatch, Dispatches
    from msglife_discord.inbound import Reader
    from msglife_discord.shard import Shard

    context = context_of("42", heard=0, session={"id": "s"})
    inbox.requested_kinds = frozenset(EventKind)
    directory, client = Directory(None, context), SimpleNamespace(now=lambda: 0)
    backfill = Backfill(client, Reader(directory, context), inbox, context)
    dispatches = Dispatches(
        Settings(token=Secret()), client, directory, None, backfill, inbox, context, Shard()
    )
    await dispatches.journal([Dispatch(name, 1, data, Mock()) for name, data in payload.items()])


async def slack(payload, inbox):
    from msglife_slack.inbound import Reader
    from msglife_slack.settings import Settings

    reader = Reader(Settings(token=Secret()), context_of("U42"))
    events = reader.events_in(payload)
    # Socket Mode asks this before it journals.
    for event in events:
        reader.is_addressed(event)
    await inbox.accept(events)
    await reader.confirm_own(events)


async def googlechat(payload, inbox):
    from msglife_googlechat import inbound

    events = inbound.events_of([payload], reply_in_thread=True)
    for event in events:
        if event.text:
            inbound.is_addressed(event)
    await inbox.accept(events)


async def line(payload, inbox):
    from msglife_line import webhook

    await inbox.accept(webhook.read(WebhookRequest(json.dumps(payload).encode(), {}), 0) or [])


async def whatsapp(payload, inbox):
    from msglife_whatsapp import Settings, statuses, webhook

    batch = webhook.read(payload, Settings(token=Secret(), phone_number_id="42"))
    for status in batch.statuses:
        await statuses.pass_on(status, AsyncMock())
    await inbox.accept(batch.events)


async def zalo(payload, inbox):
    from msglife_zalo.polling import Poller

    await Poller(None)._journal(payload, inbox, context_of("42"))


async def teams(payload, inbox):
    from msglife_teams import files, inbound

    links = files.Links(Secret("secret"))
    await inbox.accept(inbound.events_of(payload, "http://127.0.0.1/emea", links))


async def tlon(payload, inbox):
    from msglife_tlon.inbound import Receiver
    from msglife_tlon.posts import posts_in_facts

    unreadable = []
    posts = posts_in_facts([payload], unreadable)
    await inbox.accept(unreadable)
    ship, settings = SimpleNamespace(name="~zod"), SimpleNamespace(accept_invites=())
    receiver = Receiver(ship, AsyncMock(), settings, inbox, context_of("~zod"))
    await receiver._journal(posts, {}, edits=True)


async def imessage(payload, inbox):
    from msglife_imessage import Settings
    from msglife_imessage.cursor import Cursor
    from msglife_imessage.inbound import Inbound
    from msglife_imessage.reader import Reader
    from msglife_imessage.rows import Mark, Row

    database = SimpleNamespace(
        parse=lambda wire: Row.parse(wire, "US"),
        status=AsyncMock(return_value=None),
        chat=AsyncMock(return_value=None),
    )
    settings, context = Settings(), context_of("bot")
    reader = Reader(None, database, settings, context)
    inbound = Inbound(None, database, reader, settings, context, inbox)
    inbound._cursor = Cursor(Mark(), floor=0)
    await inbound._take([{"method": "message", "params": {"message": payload}}])


async def nostr(payload, inbox):
    import nostr_sdk

    from msglife_nostr.events import Rumor, Signer
    from msglife_nostr.listener import Opener

    sender, bot = Signer("01" * 32), Signer("02" * 32)
    try:
        wrap = sender.wrap(Rumor(sender.pubkey, **payload), bot.pubkey)
    except (TypeError, nostr_sdk.NostrSdkError):
        wrap = payload
    await inbox.accept([e for opened in await Opener(bot).open([wrap]) for e in opened.events])


class Inbox:
    serving_since = 0

    def __init__(self):
        self.events = []

    async def accept(self, events, state=None):
        json.dumps(state)
        for event in events:
            self.events.append(codec.load(storable(event, is_stranger=False)[1], Event))


def events_from(reader, payload):
    inbox = Inbox()
    try:
        reader(payload, inbox).send(None)
    except StopIteration:
        return inbox.events
    except Exception as error:
        error.add_note(f"The payload: {payload!a}")
        raise
    raise AssertionError("A reader has nothing to wait for.")


@pytest.fixture(
    params=[
        discord,
        googlechat,
        imessage,
        line,
        nostr,
        slack,
        teams,
        telegram,
        tlon,
        whatsapp,
        zalo,
    ]
)
def reader(request):
    pytest.importorskip(f"msglife_{request.param.__name__}")
    return request.param


@pytest.fixture
def valid(reader):
    documents = getattr(payloads, reader.__name__.upper())
    for payload in documents:
        assert {event.unreadable for event in events_from(reader, payload)} == {None}
    return documents


def test_no_one_change_wedges_the_source(reader, valid):
    for payload in valid:
        for changed in each_single_change(payload):
            events_from(reader, changed)


def test_no_damage_wedges_the_source(reader, valid):
    @seeded
    @given(damaged(valid))
    def check(payload):
        events_from(reader, payload)

    check()
