"""Reactions, membership and what has no neutral form."""

from contextlib import asynccontextmanager

import pytest

from msglife_tlon.ids import is_club, is_dm
from msglife_tlon.simulator import BOT, HOST, PERSON


@pytest.fixture
def turns():
    return []


@pytest.fixture
def serving(ship, start_host, clock, turns):
    async def note(turn):
        if turn.kind != "message":
            turns.append(turn)

    @asynccontextmanager
    async def serving(expected):
        serve = {"events": ["reaction", "membership", "other"]}
        async with start_host(ship, handler=note, serve=serve, allow_from=["*"]):
            await clock.until(lambda: ship.is_heard, within=60)
            await clock.settle()
            yield
            await clock.until(lambda: len(turns) >= expected, within=60)
            await clock.settle()

    return serving


def reactions(turns):
    return [(turn.sender.id, "-" * turn.is_removal + turn.text) for turn in turns]


async def test_a_change_of_reaction_is_told_live_and_after_downtime(ship, anywhere, serving, turns):
    person = anywhere if is_dm(anywhere) else PERSON
    async with serving(1):
        reply = ship.post(anywhere, "under", thread=ship.post(anywhere, "top").id)
        ship.react(reply, "🎉", BOT)
        ship.react(reply, "👍", person)
    async with serving(3):
        ship.react(reply, "🔥", person)
    ship.react(reply, None, person)
    async with serving(4):
        pass

    assert reactions(turns) == [(person, emoji) for emoji in ("👍", "-👍", "🔥", "-🔥")]
    assert {(turn.message_id, turn.thread) for turn in turns} == {(reply.id, reply.thread)}
    assert {turn.sender.is_verified for turn in turns} == {not is_club(anywhere)}


async def test_reactions_from_before_the_first_start_are_not_news(
    ship, nest, clock, serving, turns
):
    old = ship.post(nest, "old")
    ship.react(old, "👍", HOST)
    clock.skew(3 * 86_400)
    async with serving(1):
        ship.react(old, "🔥", PERSON)
        ship.react(old, None, PERSON)

    assert reactions(turns) == [(PERSON, "-🔥")]


async def test_forgotten_reactions_are_not_told_again(
    ship, nest, clock, serving, turns, monkeypatch
):
    monkeypatch.setattr("msglife_tlon.reactions.MOST_MESSAGES", 2)
    async with serving(4):
        posts = [ship.post(nest, "news") for _ in range(3)]
        for count, post in enumerate(posts, 1):
            clock.skew(1)
            ship.react(post, "👍", PERSON)
            await clock.until(lambda count=count: len(turns) == count, within=60)
        clock.skew(1)
        ship.react(posts[0], "🔥", HOST)
        ship.react(posts[0], None, HOST)

    assert reactions(turns) == [(PERSON, "👍")] * 3 + [(HOST, "-🔥")]


async def test_a_reaction_in_a_dm_is_the_other_ships_whoever_it_names(ship, serving, turns):
    dm = ship.new_dm()
    async with serving(1):
        ship.react(ship.post(dm, "hi"), "👍", PERSON)

    assert reactions(turns) == [(dm, "👍")]


async def test_somebody_joins_a_group_dm(ship, serving, turns):
    club = ship.new_club()
    async with serving(1):
        ship.chat.notice(club, HOST, "joined the chat")

    assert [(turn.kind, turn.member.id, turn.sender.is_verified) for turn in turns] == [
        ("membership", HOST, False)
    ]


async def test_a_post_in_a_gallery_is_another_update(ship, serving, turns):
    gallery = ship.new_channel("heap")
    async with serving(1):
        post = ship.post(gallery, "a picture", kind="/heap")

    assert [(turn.kind, turn.text, turn.raw) for turn in turns] == [("other", "/heap", post.wire)]
