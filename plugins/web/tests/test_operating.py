import asyncio
from datetime import UTC, datetime

import pytest

from msglife_core import Message
from msglife_core.testing import Fault
from msglife_web import limits


async def test_pages_give_each_message_once_while_more_arrive(api, host):
    for number in range(5):
        await host.send("bot:room", f"m{number}")

    seen, query = [], {"limit": 2}
    while query.get("cursor", "first"):
        page = (await api.get("/v1/messages", params=query)).json()
        seen.append([message["text"] for message in page["items"]])
        query["cursor"] = page["next"]
        await host.send("bot:room", "newer")

    assert seen == [["m4", "m3"], ["m2", "m1"], ["m0"]]


async def test_messages_are_filtered(api, host, chat, clock):
    await host.send("bot:room", "old", key="k")
    clock.jump(60)
    between = datetime.fromtimestamp(clock.now() - 30, UTC).isoformat()
    chat.faults.inject(Fault.PERMISSION)
    await host.send("bot:other", "refused")

    for query, text in [
        ({"key": "k"}, "old"),
        ({"older_than": between}, "old"),
        ({"newer_than": between}, "refused"),
        ({"to": "bot:other"}, "refused"),
        ({"status": "failed"}, "refused"),
    ]:
        page = (await api.get("/v1/messages", params=query)).json()
        assert [message["text"] for message in page["items"]] == [text], query


async def test_a_list_has_an_excerpt_and_a_message_its_whole_text(api, host):
    text = "x" * (limits.EXCERPT + 1)
    await host.send("bot:room", Message(text, attachments=[b"file"]))

    [listed] = (await api.get("/v1/messages")).json()["items"]
    whole = (await api.get("/v1/messages/1")).json()

    assert (listed["text"], listed["files"]) == (f"{text[:-2]}…", ["file"])
    assert (whole["text"], whole["status"]) == (text, "sent")


async def test_a_reader_can_wait_for_a_message(api, host, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=10)
    await host.enqueue("bot:room", "hello")

    assert (await api.get("/v1/messages/1")).json()["status"] == "queued"
    waiting = asyncio.create_task(api.get("/v1/messages/1?wait=60"))
    assert (await clock.run(waiting, within=20)).json()["status"] == "sent"


async def test_a_message_of_an_account_that_was_removed_is_still_shown(api, host):
    await host.enqueue("bot:room", "hello", send_at=datetime(2999, 1, 1, tzinfo=UTC))
    await host.remove_account("bot")

    assert (await api.get("/v1/messages/1?wait=60")).json()["state"] == "scheduled"


async def test_a_held_message_is_resolved_once(api, hold):
    path = f"/v1/messages/{await hold('hello', arrives=True)}/resolve"

    first = await api.post(path, json={"sent": True, "message_ids": ["77"]})
    again = await api.post(path, json={"sent": False})

    assert (first.json()["status"], first.json()["receipt"]["primary_id"]) == ("sent", "77")
    assert again.status_code == 409


async def test_many_are_retried_cancelled_and_purged(api, host, chat):
    chat.faults.inject(Fault.PERMISSION, times=3)
    for room in ("a", "a", "b"):
        await host.send(f"bot:{room}", "hello")

    cancelled = await api.post("/v1/outbox/cancel", json={"status": "failed", "to": "bot:b"})
    retried = await api.post("/v1/outbox/retry", json={})
    flushed = await api.post("/v1/outbox/flush", json={})

    assert (cancelled.json()["changed"], retried.json()["changed"]) == (1, 2)
    assert flushed.json()["remaining"] == 0
    assert (chat.texts("a"), chat.texts("b")) == (["hello", "hello"], [])
    assert (await api.post("/v1/outbox/purge", json={"to": "bot:a"})).json() == {"count": 2}


async def test_dead_letters_are_listed_dismissed_and_retried(api, dead_letter, host, chat):
    first, second = await dead_letter("one"), await dead_letter("two", files={"a.txt": b"a"})

    listed = (await api.get("/v1/events?status=dead")).json()["items"]
    assert [(event["id"], event["files"]) for event in listed] == [(second, ["a.txt"]), (first, [])]
    assert "no model for two" in listed[0]["reason"]

    assert (await api.post(f"/v1/events/{first}/dismiss")).json()["status"] == "dropped"
    assert (await api.post("/v1/inbox/retry", json={})).json()["changed"] == 1
    await chat.idle(host)
    assert [text for text in chat.texts() if text.startswith("You")] == ["You said two"]


async def test_an_events_payload_and_route_stay_in_the_process(api, host, chat):
    await chat.say("room", "hello", raw={"private": 1}, route={"private": 2})
    await chat.idle(host)

    for path in ("/v1/events/1", "/v1/events?status=done", "/v1/trace"):
        answer = await api.get(path)
        assert "hello" in answer.text
        assert "private" not in answer.text
        assert answer.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    ("request_line", "body", "status", "field"),
    [
        ("GET /v1/messages/7", None, 404, "id"),
        ("GET /v1/messages/99999999999999999999", None, 422, "id"),
        ("GET /v1/messages?limit=201", None, 422, "limit"),
        ("GET /v1/messages?cursor=x", None, 422, "cursor"),
        ("GET /v1/messages?to=nobody", None, 422, "to"),
        ("GET /v1/messages?stauts=held", None, 422, "stauts"),
        ("GET /v1/activity?acount=bot", None, 422, "acount"),
        ("GET /v1/events?reason=bored", None, 422, "reason"),
        ("GET /v1/events?source=bot:", None, 422, "source"),
        ("GET /v1/trace?around=noon", None, 422, "around"),
        ("GET /v1/trace?key=unused", None, 404, "key"),
        ("POST /v1/events/7/retry", None, 404, "id"),
        ("POST /v1/accounts/nobody/pause", None, 404, "name"),
        ("POST /v1/outbox/cancel", None, 422, "body"),
        ("POST /v1/outbox/cancel?to=bot:room", {}, 422, "to"),
        ("POST /v1/outbox/cancel", {"too": "bot:room"}, 422, "too"),
        ("POST /v1/outbox/cancel", {"to": ""}, 422, "to"),
        ("POST /v1/outbox/purge", {"newer_than": 3600}, 422, "newer_than"),
        ("POST /v1/state/erase", {"address": "bot"}, 422, "address"),
    ],
)
async def test_bad_input_is_refused_by_name(api, request_line, body, status, field):
    answer = await api.request(*request_line.split(), json=body)

    assert (answer.status_code, answer.json()["fields"]) == (status, [field])


@pytest.mark.parametrize(
    ("body", "media_type", "status", "field"),
    [
        (b"{}", "application/x-www-form-urlencoded", 422, "Content-Type"),
        (b'"\xff"', "application/json", 400, "body"),
    ],
)
async def test_a_body_that_is_not_json_is_refused_by_name(api, body, media_type, status, field):
    answer = await api.post("/v1/outbox/cancel", content=body, headers={"Content-Type": media_type})

    assert (answer.status_code, answer.json()["fields"]) == (status, [field])
