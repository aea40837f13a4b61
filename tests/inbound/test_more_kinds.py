"""Reactions, deletions, membership and other updates, which reach only a handler that asks."""

import pytest

from msglife_core.sdk import EventKind
from msglife_core.testing import Witness, serving

ALL = ["reaction", "deleted", "membership", "other"]


async def do_each(chat, said, **who):
    await chat.leave_reaction(said, "1", **who)
    await chat.change_membership("room", member="bo", remove=True, **who)
    await chat.do_something_else("room", **who)


@pytest.fixture
def listener():
    async def handler(turn):
        handler.heard.append((turn.kind, turn.text))
        handler.turns.append(turn)

    handler.heard, handler.turns = [], []
    return handler


@pytest.mark.parametrize("events", [[], ["reaction"], "deleted", ALL])
async def test_only_the_kinds_that_were_asked_for_start_turns(start_host, chat, listener, events):
    async with start_host(chat, handler=listener, serve={"events": events}) as host:
        said = await chat.say("room", "hello")
        await do_each(chat, said)
        await chat.unsend(said)
        await chat.idle(host)
    kinds = [kind for kind in ("reaction", "membership", "other", "deleted") if kind in events]
    assert [kind for kind, _ in listener.heard] == ["message", *kinds]


async def test_a_turn_says_what_happened(start_host, chat, listener):
    async with start_host(chat, handler=listener, serve={"events": ALL}) as host:
        await chat.leave_reaction(said := await chat.say("room", "hello"), "👍", remove=True)
        await chat.change_membership("room", member="bo")
        await chat.idle(host)
    _, reaction, joining = listener.turns
    assert (reaction.text, reaction.message_id, reaction.is_removal) == ("👍", said.id, True)
    assert (joining.sender.id, joining.member.id, joining.is_removal) == ("person", "bo", False)


@pytest.mark.parametrize("events", [["reactions"], ["message"], ["stop"], [None]])
async def test_an_unknown_kind_is_refused(start_host, chat, echo, events):
    async with start_host(chat) as host:
        with pytest.raises(ValueError, match="events takes deleted, membership, other, reaction"):
            await host.serve(echo, events=events)


async def test_strangers_are_not_heard(start_host, chat, listener):
    witness, serve = Witness(), {"events": ALL}
    async with start_host(
        chat, [witness], handler=listener, serve=serve, allow_from=["person"]
    ) as host:
        await do_each(chat, await chat.say("room", "hello"), sender="stranger")
        await chat.idle(host)
    assert listener.heard == [("message", "hello")]
    assert [reason for _, reason in witness.dropped] == ["not_allowed"] * 3


async def test_they_neither_answer_a_question_nor_interrupt_its_turn(start_host, chat):
    async def handler(turn):
        if turn.text == "ask":
            return await turn.ask("Sure?", ["Yes"], free_text=True)
        return turn.kind

    serve = {"events": ALL, "interrupt": lambda event: event.text not in ("ask", "no")}
    async with start_host(chat, handler=handler, serve=serve) as host:
        said = await chat.say("room", "ask")
        await chat.idle(host)
        await do_each(chat, said)
        await chat.idle(host)
        await chat.say("room", "no")
        await chat.idle(host)
    assert chat.texts() == ["Sure?\n\n→ no", "no", "reaction", "membership", "other"]


async def test_they_neither_join_a_burst_nor_end_it(start_host, chat, clock, listener):
    serve = {"events": ["reaction"], "debounce": 2}
    async with start_host(chat, handler=listener, serve=serve):
        await chat.leave_reaction(await chat.say("room", "one"), "👍")
        await chat.say("room", "two")
        await clock.until(lambda: len(listener.heard) == 2, within=10)
    assert listener.heard == [("message", "one\ntwo"), ("reaction", "👍")]


async def test_they_are_not_follow_ups_and_take_none(start_host, chat, clock):
    async def handler(turn):
        await clock.sleep(1)
        return f"{turn.kind} took {[event.text for event in await turn.take_pending()]}"

    async with start_host(chat, handler=handler, serve={"events": ALL}):
        await chat.leave_reaction(await chat.say("room", "one"), "👍")
        await chat.say("room", "two")
        await clock.until(chat.texts, within=10)
        await chat.say("room", "three")
        await clock.until(lambda: len(chat.texts()) == 3, within=10)
    assert chat.texts() == ["message took ['two']", "reaction took []", "message took []"]


async def test_a_reaction_neither_replaces_its_message_in_history_nor_apologises(
    start_host, chat, clock
):
    async def handler(turn):
        if turn.kind == "reaction":
            await clock.sleep(1)
            raise RuntimeError("a bug")
        return str([past.text for past in await turn.history()]) if turn.text == "?" else None

    async with start_host(chat, handler=handler, serve={"events": ALL, "attempts": 1}):
        await chat.leave_reaction(await chat.say("room", "hello"), "👍")
        await chat.say("room", "?")
        await clock.until(chat.texts, within=10)
    assert (chat.texts(), chat.typed_in) == (["['hello']"], [])


async def test_a_reaction_does_not_make_the_bot_follow_a_thread(start_host, chat, clock):
    heard = []

    async def handler(turn):
        heard.append(turn.text)
        await clock.sleep(5)

    group = await chat.new_group()
    async with start_host(chat, handler=handler, serve={"events": ALL}):
        said = await chat.say(group, "chatter", thread="t", addressed=False)
        await chat.leave_reaction(said, "👍")
        await clock.until(lambda: heard, within=1)
        await chat.say(group, "more chatter", thread="t", addressed=False)
        await clock.advance(20)
    assert heard == ["👍"]


async def test_a_deletion_that_gives_only_an_id_is_its_authors(start_host, chat):
    async def handler(turn):
        if turn.kind == "deleted":
            return f"{turn.sender.id} in {turn.thread} left {len(await turn.history())}"
        return None

    serve = {"events": "deleted"}
    async with start_host(chat, handler=handler, serve=serve, allow_from=["person"]) as host:
        for sender in ("stranger", "person"):
            said = await chat.say("room", "oops", thread="t", sender=sender)
            await chat.say("room", "", sender="", kind=EventKind.DELETED, message_id=said.id)
        await chat.idle(host)
    assert [(m.text, m.reply_to) for m in chat.messages()] == [("person in t left 0", None)]


async def test_a_reaction_survives_a_restart(start_host, chat, clock, listener):
    async def hang(turn):
        await clock.sleep(60 * (turn.kind == "reaction"))

    async with start_host(chat) as host, serving(host, hang, events=ALL, grace=0):
        await chat.leave_reaction(await chat.say("room", "hello"), "👍", remove=True)
        await clock.advance(1)
    async with start_host(chat, handler=listener, serve={"events": ALL}) as host:
        await chat.idle(host)
    assert [(turn.text, turn.is_removal) for turn in listener.turns] == [("👍", True)]
