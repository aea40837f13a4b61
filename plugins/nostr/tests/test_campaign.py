"""Real processes under SIGKILL, with replies being dropped. `MSGLIFE_KILLS=50` makes it long."""

import pytest

from msglife_core.testing import Fault, run_campaign
from msglife_nostr.events import Kind
from msglife_nostr.simulator import NostrSimulator

FAULTS = {
    Fault.POST_THEN_STALL: 0.03,
    Fault.POST_THEN_HANG_UP: 0.03,
    Fault.POST_THEN_ERROR: 0.015,
    Fault.HANG_UP: 0.015,
    Fault.RATE_LIMIT: 0.01,
}


@pytest.mark.timeout(1800)
async def test_kills_and_dropped_replies_lose_and_repeat_nothing():
    simulator = NostrSimulator()
    report = await run_campaign(simulator, 2, seed=1, faults=FAULTS, account={"timeout": 2})

    wraps = [ids for person in simulator.people.values() for ids in person.wraps.values()]
    offers = simulator.relays[0].published(Kind.GIFT_WRAP)
    offered = [wrap["id"] for wrap in offers if wrap["tags"] != [["p", simulator.pubkey]]]
    print(f"{report}\n{len(wraps)} messages, {len(offered) - len(set(offered))} replayed events")
    assert not report.findings
    assert (report.marked, report.held) == (0, 0)
    # A client would hide a second wrap of the same message, so count on the relay.
    assert {len(ids) for ids in wraps} == {1}
    for npub in simulator.people:
        times = [message.at for message in simulator.chats.from_bot(npub)]
        assert times == sorted(set(times)), "A client would show these in another order."
