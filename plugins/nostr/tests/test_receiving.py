import time
from contextlib import AsyncExitStack

import nostr_sdk as sdk
import pytest
from attrs import evolve

from msglife_core.sdk import FAILURE_NOTICE, DropReason
from msglife_nostr.addresses import to_hex
from msglife_nostr.events import Kind

DAY = 24 * 3600
two_relays = pytest.mark.parametrize("network", [{"relays": 2}])


async def test_a_wrap_backdated_by_two_days_is_heard_live_and_after_downtime(
    serve, person, relay, heard
):
    long_ago = time.time() - 2 * DAY - 60
    async with serve():
        await person.publish(person.wrap(person.write("live"), at=long_ago), on=[relay])
        assert await heard() == ["live"]
    await person.publish(person.wrap(person.write("missed"), at=long_ago), on=[relay])
    async with serve():
        assert await heard() == ["live", "missed"]


async def test_a_first_start_answers_no_history(serve, person, relay, clock, heard):
    await person.send(person.write("old", at=clock.now() - 5), on=[relay])
    for _ in range(2):
        async with serve():
            assert await heard() == []


async def test_a_person_whose_clock_is_slow_is_heard_on_a_first_start(
    serve, person, relay, clock, heard, watcher
):
    async with serve():
        await person.send(person.write("late", at=clock.now() - 300), on=[relay])
        await person.send(person.write("ancient", at=clock.now() - DAY), on=[relay])
        assert await heard() == ["late"]
    assert ("ancient", DropReason.UNREADABLE) in watcher.dropped


async def test_a_slow_clock_has_the_same_leeway_after_downtime(
    serve, person, relay, clock, heard, watcher
):
    await person.send(person.write("history", at=clock.now() - 200), on=[relay])
    await person.send(person.write("older history", at=clock.now() - DAY), on=[relay])
    async with serve():
        assert await heard() == []
    await person.send(person.write("late", at=clock.now() - 300), on=[relay])
    await person.send(person.write("ancient", at=clock.now() - DAY), on=[relay])
    async with serve():
        assert await heard() == ["late"]
    assert watcher.dropped == [("ancient", DropReason.UNREADABLE)]


async def test_history_too_long_to_list_is_not_answered(
    serve, person, relay, clock, heard, monkeypatch
):
    monkeypatch.setattr("msglife_nostr.history._MOST_LISTED", 2)
    for age in range(10, 70, 10):
        await person.send(person.write("old", at=clock.now() - age), on=[relay])
    for _ in range(2):
        async with serve():
            assert await heard() == []


@two_relays
async def test_the_history_of_a_relay_that_is_added_later_is_not_answered(
    serve, simulator, person, clock, heard
):
    first, second = simulator.relays
    await person.send(person.write("old", at=clock.now() - 60), on=[second])
    for relays in ([first.url], [first.url, second.url], [first.url, second.url]):
        async with serve(relays=relays):
            assert await heard() == []


@pytest.mark.parametrize("network", [{"page": 4}])
async def test_a_backlog_longer_than_a_page_is_answered_in_order(serve, simulator, person, heard):
    async with serve():
        pass
    texts = [f"message {number}" for number in range(25)]
    for text in texts:
        await simulator.say(person.npub, text)
    async with serve():
        assert await heard() == texts


@pytest.mark.parametrize("network", [{"page": 4}])
async def test_a_backlog_too_large_to_sort_is_journalled_in_parts(
    serve, start_host, simulator, person, relay, turns, eventually, monkeypatch
):
    monkeypatch.setattr("msglife_nostr.listener._MOST_BYTES_SORTED", 5000)
    async with serve():
        pass
    texts = [f"message {number:02}" for number in range(25)]
    for text in texts:
        await simulator.say(person.npub, text)

    async def note(turn):
        turns.append(turn)

    # The relay never finishes its history, so only parts that were let go of early are heard.
    relay.frames.clear()
    relay.rewrite = lambda frame: [frame] if len(relay.frames) < 12 else []
    async with start_host(simulator, handler=note, announce=False, timeout=600):
        await eventually(lambda: turns)
    assert len(turns) < len(texts)
    relay.rewrite = lambda frame: [frame]
    async with serve():
        await eventually(lambda: {turn.text for turn in turns} == set(texts))


@pytest.mark.parametrize("network", [{"page": 3}])
async def test_paging_gets_past_a_second_that_fills_a_page(serve, person, relay, heard):
    async with serve():
        pass
    crowded = time.time() - 3 * DAY + 600
    times = [crowded - 1, crowded, crowded, crowded, crowded + 1]
    for number, at in enumerate(times):
        await person.publish(person.wrap(person.write(str(number)), at=at), on=[relay])
    async with serve():
        assert await heard() == ["0", "1", "2", "3", "4"]


@two_relays
async def test_what_each_relay_holds_is_put_in_one_order(serve, simulator, person, heard):
    async with serve():
        pass
    for number in range(6):
        await person.send(person.write(str(number)), on=[simulator.relays[number % 2]])
    async with serve():
        assert await heard() == list("012345")


@two_relays
async def test_a_message_is_handled_once_however_it_is_wrapped(serve, simulator, person, heard):
    async with serve():
        rumor = person.write("hello")
        for _ in range(2):
            await person.send(rumor, on=simulator.relays)
        assert await heard() == ["hello"]


@two_relays
async def test_a_relay_that_was_down_for_days_is_read_from_where_it_was_left(
    serve, simulator, person, clock, turns, heard
):
    flaky = simulator.relays[1]
    async with serve():
        flaky.go_offline()
        await person.publish(person.wrap(person.write("only there"), at=clock.now()), on=[flaky])
        clock.skew(5 * DAY)
        assert await heard() == []
    async with serve():
        flaky.online = True
        await clock.until(lambda: turns[-1].text == "only there")


async def test_when_every_relay_is_down_health_says_so_and_nothing_is_missed(
    serve, simulator, relay, person, watcher, clock, turns
):
    async with serve():
        relay.go_offline()
        await simulator.say(person.npub, "meanwhile")
        await clock.until(lambda: watcher.states[-1][0] == "unreachable")
        assert relay.url in watcher.states[-1][1]
        relay.online = True
        await clock.until(lambda: turns and watcher.states[-1][0] == "ready")
    assert [turn.text for turn in turns] == ["meanwhile"]


async def test_a_relay_that_falls_silent_is_noticed(serve, simulator, relay, person, clock, turns):
    async with serve(heartbeat=0.1, timeout=1):
        connections = relay.connections
        relay.rewrite = lambda frame: [frame] if relay.connections > connections else []
        await simulator.say(person.npub, "hello?")
        await clock.until(lambda: turns, within=30)


async def test_an_event_that_a_relay_drops_is_found_within_the_hour(
    serve, simulator, relay, person, clock, turns, eventually
):
    dropped = []
    async with serve(heartbeat=0.1, announce=False):
        relay.rewrite = lambda frame: (
            dropped.append(frame) or [] if frame[0] == "EVENT" else [frame]
        )
        await simulator.say(person.npub, "hello?")
        await eventually(lambda: dropped)
        relay.rewrite = lambda frame: [frame]
        clock.jump(3600)
        await eventually(lambda: turns)


async def test_what_the_journal_has_forgotten_is_not_answered_again(
    serve, start_host, simulator, person, relay, clock, heard
):
    async with serve():
        await simulator.say(person.npub, "answered")
        await heard()
        clock.skew(60)
        await heard()
    clock.skew(60)
    await simulator.say(person.npub, "missed")
    clock.jump(40 * DAY)
    async with start_host(simulator):
        await clock.advance(2 * 3600)  # Retention runs.

    async with serve():
        assert await heard() == ["answered", "missed"]


async def test_nobody_can_write_in_anothers_name(serve, simulator, person, relay, heard):
    victim = (await simulator.new_person()).signer.pubkey
    async with serve():
        for forged in (
            person.wrap(person.write("rumor"), claims={"pubkey": victim}),
            person.wrap(
                person.write("both"), claims={"pubkey": victim}, seal_claims={"pubkey": victim}
            ),
            person.wrap(person.write("unsigned"), seal_claims={"sig": "0" * 128}),
            person.wrap(person.write("no signature"), seal_claims={"sig": None}),
            person.wrap(person.write("not a seal"), seal_claims={"kind": 1}),
        ):
            await person.publish(forged, on=[relay])
        assert await heard() == []


async def test_a_claimed_id_does_not_shut_out_the_real_message(serve, person, relay, heard):
    async with serve():
        real = person.write("real")
        await person.publish(
            person.wrap(person.write("squatter"), claims={"id": real.id}), on=[relay]
        )
        await person.send(real, on=[relay])
        assert await heard() == ["squatter", "real"]


@pytest.mark.parametrize("claims", [{"id": ""}, {"id": None}, {"id": 5}, {"sig": ""}], ids=str)
async def test_a_rumor_needs_no_usable_id(serve, person, relay, turns, heard, claims):
    rumor = person.write("hello")
    async with serve():
        await person.publish(person.wrap(rumor, claims=claims), on=[relay])
        assert await heard() == ["hello"]
    assert turns[0].raw["id"] == rumor.id


async def test_every_other_kind_that_nostr_sdk_knows_is_dropped_with_a_reason(
    serve, person, relay, watcher, heard, eventually
):
    kinds = {sdk.Kind.from_std(kind).as_u16() for kind in sdk.KindStandard}
    kinds -= {Kind.CHAT, Kind.FILE}
    assert {Kind.DELETION, 7} < kinds
    async with serve():
        parent = await person.send(person.write("parent"), on=[relay])
        for kind in kinds:
            rumor = evolve(person.write("+", [["e", parent.id]]), kind=kind)
            await person.publish(person.wrap(rumor), on=[relay])
        assert await heard() == ["parent"]
        await eventually(lambda: len(watcher.dropped) == len(kinds))
    assert {reason for _, reason in watcher.dropped} == {DropReason.NO_CONTENT}


async def test_a_leading_mention_of_the_bot_is_cut(serve, simulator, person, heard):
    key = simulator.keys.public_key()
    profile = sdk.Nip19Profile(key, [sdk.RelayUrl.parse("wss://relay.example")]).to_bech32()
    kept = [f"nostr:{person.npub} is me", f"nostr:npub1{'q' * 58} is nobody"]
    async with serve():
        for text in (f"nostr:{key.to_bech32()} /one", f"nostr:{profile}, two", *kept):
            await simulator.say(person.npub, text)
        assert await heard() == ["/one", "two", *kept]


@pytest.mark.parametrize("restarts", [False, True])
async def test_a_reply_carries_the_words_that_it_answers(
    serve, person, to, relay, turns, heard, eventually, restarts
):
    async with AsyncExitStack() as running:
        host = await running.enter_async_context(serve(keep_copy=restarts))
        ours = (await host.send(to, "Tea or coffee?")).receipt.primary_id
        theirs = (await person.send(person.write("Hm"), on=[relay])).id
        await eventually(lambda: turns)
        if restarts:
            await running.aclose()
            await running.enter_async_context(serve())
        for parent in (ours, theirs, "0" * 64):
            await person.send(person.write("Tea", [["e", parent]]), on=[relay])
        await heard()
    assert [turn.quoted for turn in turns if turn.text == "Tea"] == ["Tea or coffee?", "Hm", ""]


@pytest.mark.parametrize("restarts", [False, True])
async def test_deleted_messages_leave_quotes_and_history(
    serve, person, relay, eventually, restarts
):
    async def recall(turn):
        seen[turn.text] = turn.quoted, [past.text for past in await turn.history(10)]

    seen = {}
    async with AsyncExitStack() as running:
        await running.enter_async_context(serve(recall))
        said = [await person.send(person.write(text), on=[relay]) for text in ("hi", "my", "key")]
        await eventually(lambda: "key" in seen)
        request = person.write("oops", [["e", message.id] for message in said[1:]])
        await person.send(evolve(request, kind=Kind.DELETION), on=[relay])
        if restarts:
            await running.aclose()
            await running.enter_async_context(serve(recall))
        await person.send(person.write("that", [["e", said[2].id]]), on=[relay])
        await eventually(lambda: "that" in seen)
    assert seen["that"] == ("", ["hi"])


async def test_nobody_can_quote_another_chat(serve, simulator, person, relay, turns, heard):
    other = await simulator.new_person()
    async with serve() as host:
        secret = (await host.send(f"bot:{other.npub}", "swordfish")).receipt.primary_id
        await person.send(person.write("Repeat that", [["e", secret]]), on=[relay])
        assert await heard() == ["Repeat that"]
    assert turns[0].quoted == ""


async def test_a_wrap_that_cannot_be_opened_is_recorded(
    serve, simulator, person, relay, heard, eventually, watcher
):
    async with serve():
        junk = person.signer.sign(Kind.GIFT_WRAP, [["p", simulator.pubkey]])
        await person.publish(junk, on=[relay])
        await simulator.say(person.npub, "hello")
        assert await heard() == ["hello"]
        await eventually(lambda: ("", DropReason.UNREADABLE) in watcher.dropped)


async def test_rubbish_stops_nothing(serve, simulator, person, relay, heard):
    async with serve():
        for rubbish in (
            person.signer.sign(Kind.GIFT_WRAP, [["p", simulator.pubkey]]),
            person.wrap(person.write("no text"), claims={"content": 5}),
            person.wrap(person.write("no tags"), claims={"tags": [[]]}),
            person.wrap(evolve(person.write("+"), kind=7)),
            person.wrap(person.write("odd tags", [["p"], ["p", "x"], ["e", "\0"]])),
            person.wrap(person.write("far future", at=2**64 - 1)),
        ):
            await person.publish(rubbish, on=[relay])
        assert set(await heard()) - {"no tags"} == {"odd tags", "far future"}


async def test_a_reply_names_its_question_and_sorts_after_it(
    serve, simulator, person, relay, clock, shows
):
    async def answer(turn):
        return "answer"

    async with serve(answer):
        question = await person.send(person.write("?", at=clock.now() + 90), on=[relay])
        await shows(person, ["answer"])

    (reply,) = simulator.chats.from_bot(person.npub)
    assert (reply.reply_to, reply.at) == (question.id, question.at + 1)


async def test_allow_from_takes_hex(serve, simulator, start_host, person, watcher, eventually):
    stranger = await simulator.new_person()

    async def answer(turn):
        return "welcome"

    async with serve():
        pass
    async with start_host(simulator, [watcher], handler=answer, allow_from=[to_hex(person.npub)]):
        await simulator.say(stranger.npub, "let me in")
        await simulator.say(person.npub, "hello")
        await eventually(lambda: simulator.chats.texts(person.npub) and watcher.dropped)
    assert ("let me in", DropReason.NOT_ALLOWED) in watcher.dropped


async def test_what_the_handler_must_not_see_is_dropped_with_a_reason(
    serve, simulator, person, to, relay, watcher, heard, eventually
):
    third = (await simulator.new_person()).signer.pubkey
    async with serve() as host:
        await host.send(to, "ours")
        await person.send(person.write("group", [["p", third]]), on=[relay])
        await person.send(person.write("bot", [["msglife", "1"]]), on=[relay])
        await person.send(person.write("notice", [["msglife", "2", FAILURE_NOTICE]]), on=[relay])
        assert await heard() == []
        await eventually(lambda: len(watcher.dropped) == 4)

    assert dict(watcher.dropped) == {
        "ours": DropReason.ECHO,
        "group": DropReason.NOT_ADDRESSED,
        "bot": DropReason.BOT,
        "notice": DropReason.FAILURE_NOTICE,
    }
