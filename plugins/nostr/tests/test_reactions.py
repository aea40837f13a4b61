import pytest

from msglife_nostr.events import Kind

ID = "a" * 64


@pytest.fixture
async def told(start_host, simulator, relay, watcher, eventually, serve):
    """Starts the bot, publishes each person's rumor, and gives what the handler was told."""

    async def told(*acts):
        async def note(turn):
            turns.append((turn.kind, "-" * turn.is_removal + turn.text, turn.message_id))

        turns, asked = [], {"events": ["reaction", "deleted", "other"]}
        watcher.states.clear()
        async with start_host(simulator, [watcher], handler=note, serve=asked):
            await eventually(lambda: watcher.states and watcher.states[-1][0] == "ready")
            for person, rumor in acts:
                await person.publish(person.wrap(rumor), on=[relay])
            last = await simulator.say(person.npub, "that is all")
            await eventually(lambda: turns and turns[-1][2] == last.id)
        return turns[:-1]

    # What is written before the first start is history.
    async with serve():
        return told


async def test_votes_and_custom_emoji(person, told):
    contents = ["+", "", "-", ":soapbox:"]
    acts = [(person, person.write(text, [["e", ID]], kind=Kind.REACTION)) for text in contents]
    assert await told(*acts) == [("reaction", text, ID) for text in ("👍", "👍", "👎", ":soapbox:")]


async def test_only_its_author_takes_a_reaction_back_and_days_later(simulator, person, told, clock):
    reaction, other = person.write("🔥", [["e", ID]], kind=7), await simulator.new_person()
    assert await told((person, reaction)) == [("reaction", "🔥", ID)]
    clock.skew(5 * 86_400)
    for who, expected in ((other, ("deleted", "", reaction.id)), (person, ("reaction", "-🔥", ID))):
        assert await told((who, who.write("", [["e", reaction.id]], kind=5))) == [expected]


async def test_nothing_of_a_group_reaches_the_handler(simulator, person, told):
    tags = [["e", ID], ["p", (await simulator.new_person()).signer.pubkey]]
    assert await told(*((person, person.write("+", tags, kind=k)) for k in (5, 7, 1068))) == []
