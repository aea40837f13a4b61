"""The simulator sets the traps that a ship does. These speak raw HTTP, without the channel."""

import json

import aiohttp
import pytest

from msglife_tlon.ids import writ_id
from msglife_tlon.simulator import BOT, PERSON

HI = {"id": 1, "action": "poke", "ship": BOT[1:], "app": "hood", "mark": "helm-hi", "json": ""}
STREAM = "/~/channel/test"


@pytest.fixture
async def http(ship):
    async with aiohttp.ClientSession(ship.url, cookie_jar=aiohttp.DummyCookieJar()) as http:
        login = await http.post("/~/login", data=f"password={ship.eyre.code}")
        http.headers["Cookie"] = login.headers["Set-Cookie"].partition(";")[0]
        yield http


@pytest.fixture
def poke(ship, http):
    async def poke(app, mark, body):
        response = await http.put(STREAM, json=[{**HI, "app": app, "mark": mark, "json": body}])
        assert response.status == 204
        return "ok" in ship.eyre.streams["test"].unacked[-1].data

    return poke


@pytest.fixture
def act(poke, nest):
    def act(action):
        body = {"channel": {"nest": nest, "action": {"post": action}}}
        return poke("channels", "channel-action-2", body)

    return act


def essay(text, **changes):
    content = [{"inline": [text]}]
    fields = {"author": BOT, "sent": 1, "kind": "/chat", "meta": None, "blob": None}
    return {"content": content, **fields, **changes}


async def next_event(response):
    id, data = (await response.content.readuntil(b"\n\n")).strip().split(b"\n")
    return int(id.removeprefix(b"id: ")), json.loads(data.removeprefix(b"data: "))


async def test_a_lapsed_session_is_a_guest_whose_put_succeeds(ship, http, clock, poke):
    await http.put("/~/channel/old", json=[HI])
    clock.skew(7 * 24 * 3600 + 1)
    assert await (await http.get("/~/name")).text() != BOT
    assert (await http.get("/~/scry/chat/dm.json")).status == 403
    assert not await poke("hood", "helm-hi", "")


@pytest.mark.parametrize("actions", [[], [{**HI, "ship": BOT}], [HI, {"action": "ack"}]])
async def test_a_malformed_put_applies_nothing(http, actions):
    assert (await http.put(STREAM, json=actions)).status == 400
    assert (await http.get(STREAM)).status == 404


async def test_a_second_get_displaces_the_first_and_replays_what_it_acknowledges(ship, http):
    await http.put(STREAM, json=[HI])
    first = await http.get(STREAM)
    assert await next_event(first) == (0, {"id": 1, "response": "poke", "ok": "ok"})
    async with http.get(STREAM, headers={"Last-Event-ID": "0"}) as second:
        assert (await next_event(second))[0] == 0
        assert await first.read() == b""
    assert not ship.eyre.streams["test"].unacked


async def test_a_stream_left_for_twelve_hours_starts_again_from_nothing(http, clock):
    await http.put(STREAM, json=[HI, HI])
    clock.skew(12 * 3600 + 1)
    await http.put(STREAM, json=[{**HI, "id": 3}])
    async with http.get(STREAM) as response:
        id, data = await next_event(response)
    assert (id, data["id"]) == (0, 3)


async def test_a_post_is_deduplicated_until_an_update_and_a_reply_never(ship, nest, act):
    assert [await act({"add": essay(text)}) for text in ("post", "collides")] == [True, True]
    ship.update_tlon()
    await act({"add": essay("post")})
    for _ in range(2):
        top = ship.chats.from_bot(nest)[0].id
        await act({"reply": {"id": top, "action": {"add": essay("reply")}}})
    assert ship.chats.texts(nest) == ["post", "post", "reply", "reply"]


async def test_a_dm_keeps_its_first_content(ship, poke):
    for text in ("first", "second"):
        diff = {"id": writ_id(BOT, 1), "delta": {"add": {"essay": essay(text), "time": None}}}
        assert await poke("chat", "chat-dm-action-2", {"ship": PERSON, "diff": diff})
    assert ship.chats.texts(PERSON) == ["first"]


async def test_a_reply_to_nothing_is_ok_and_stays_pending(ship, http, nest, act):
    assert await act({"reply": {"id": "1.234", "action": {"add": essay("lost", sent=5000)}}})
    channels = await (await http.get("/~/scry/channels/v2/channels.json")).json()
    assert list(channels[nest]["pending"]["replies"]["1.234"]) == [f"{BOT}/5.000"]
    assert ship.chats.texts(nest) == []


async def test_an_absent_post_is_a_500_and_a_deleted_one_a_404(ship, http, nest):
    ship.revise(deleted := ship.post(nest, "gone"), None)
    path = f"/~/scry/channels/v5/{nest}/posts/post"
    assert [(await http.get(f"{path}/{id}.json")).status for id in (1, deleted.id)] == [500, 404]


@pytest.mark.parametrize(
    "action",
    [
        {"add": essay("x" * 256_000)},
        {"add": essay("", content=[{"block": {"code": {"code": "", "lang": "C++"}}}])},
        {"add": essay({"ship": "~zodd"})},
        {"add": {key: value for key, value in essay("x").items() if key != "blob"}},
        {"del": "1234"},
    ],
    ids=["too large", "language", "ship", "missing null", "undotted id"],
)
async def test_what_a_ship_cannot_parse_crashes_the_poke(act, action):
    assert not await act(action)
