"""Syncing with a homeserver that sends what Synapse never would."""

from types import SimpleNamespace

import anyio
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from msglife_core import Host
from msglife_core.testing import serving
from msglife_matrix.invitations import Invitations

HELLO = {
    "type": "m.room.message",
    "event_id": "$hello",
    "sender": "@ada:example.org",
    "origin_server_ts": 2**42,
    "content": {"body": "hello"},
}
GARBLED = [None, {}, HELLO | {"content": "hi"}, HELLO | {"origin_server_ts": "today"}]


@pytest.mark.parametrize("is_first_sync", [True, False])
async def test_an_unreadable_event_is_recorded_and_the_sync_moves_on(
    tmp_path, clock, witness, is_first_sync
):
    timelines = [[*GARBLED, HELLO]] if is_first_sync else [[], [*GARBLED, HELLO]]
    heard, tokens = [], []

    async def homeserver(request):
        if not request.path.endswith("/sync"):
            return web.json_response({"user_id": "@bot:example.org"})
        tokens.append(since := int(request.query.get("since", 0)))
        if since == len(timelines):
            await anyio.sleep_forever()
        room = {"summary": {"m.joined_member_count": 2}, "timeline": {"events": timelines[since]}}
        return web.json_response({"next_batch": str(since + 1), "rooms": {"join": {"!r": room}}})

    async def listen(turn):
        heard.append(turn.text)

    async with RawTestServer(homeserver) as server:
        account = {"token": "t", "homeserver": str(server.make_url("/")), "allow_from": ["*"]}
        host = Host(tmp_path / "db", {"matrix": account}, observers=[witness], clock=clock)
        async with host, serving(host, listen):
            await clock.until(lambda: heard and len(tokens) > len(timelines), within=0)
            await clock.settle()

    assert heard == ["hello"]
    assert tokens == list(range(len(timelines) + 1))
    assert witness.dropped == [("", "unreadable")] * len(GARBLED)


def test_strangers_invitations_are_read_whatever_they_hold_and_kept_up_to_a_limit():
    def invited_by(user):
        invitation = {"type": "m.room.member", "state_key": "@bot:example.org", "sender": user}
        return {"invite_state": {"events": [None, {"type": [], "state_key": {}}, invitation]}}

    rooms = {f"!{n}": invited_by("@stranger:example.org") for n in range(1500)}
    rooms["!ours"] = invited_by("@ada:example.org")
    context = SimpleNamespace(state={"invitation !earlier": {}})
    invitations = Invitations(None, context, ["@ada:example.org"])
    stored = invitations.changes({"invite": rooms}, "@bot:example.org")

    assert len(stored) == 1000
    assert stored["invitation !ours"] == {"inviter": "@ada:example.org", "is_encrypted": False}
