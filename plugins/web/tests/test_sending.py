import asyncio
import json

import httpx
import pytest

from msglife_core import Message
from msglife_core.testing import Fault
from msglife_web import limits

HELLO = {"to": "bot:room", "text": "hello"}


def send(api, headers=None, **fields):
    return api.post("/v1/messages", json=HELLO | fields, headers=headers)


def upload(api, *files, message=HELLO):
    return api.post("/v1/messages", files=[("message", (None, json.dumps(message))), *files])


async def test_a_message_reaches_the_chat_and_the_answer_has_its_receipt(api, chat):
    answer = await send(api)

    [message] = chat.messages()
    assert (answer.status_code, message.text) == (200, "hello")
    assert answer.json()["status"] == "sent"
    assert answer.json()["receipt"]["primary_id"] == message.id


async def test_text_is_formatted_only_on_request(api, chat):
    await send(api, text="**a**")
    await send(api, text="**a**", markdown=True, buttons=[[{"label": "Yes"}]], thread="t")

    plain, rich = chat.messages()
    assert (plain.text, rich.text, rich.thread) == ("**a**", "a", "t")
    assert [button.label for button in rich.buttons] == ["Yes"]


async def test_only_the_people_who_are_named_are_mentioned(api, host, chat):
    await send(api, mentions=["ann"])
    await host.send("bot:other", Message("hello", mentions=["ann"]))

    assert chat.texts() == chat.texts("other") != ["hello"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_json_as_windows_saves_it_is_read(api, chat, encoding):
    saved = '{"to": "bot:room",\r\n "text": "h\u00e9llo"}\r\n'.encode(encoding)

    await api.post("/v1/messages", content=saved)
    await api.post("/v1/messages", files={"message": ("message.json", saved)})

    assert chat.texts() == ["h\u00e9llo"] * 2


async def test_a_key_stops_a_repeat_from_http_and_from_python(api, host, chat):
    first = await send(api, {"Idempotency-Key": "счёт-7".encode()})
    again = await send(api, {"Idempotency-Key": "счёт-7".encode()})

    assert (await host.send("bot:room", "hello", key="счёт-7")).duplicate
    assert again.json() == first.json() | {"duplicate": True}
    assert chat.texts() == ["hello"]


async def test_a_message_that_is_still_queued_gets_202_and_goes_out_later(api, chat, clock):
    await chat.go_offline()
    answer = await send(api, wait=0)
    await chat.come_online()

    assert (answer.status_code, answer.json()["status"]) == (202, "queued")
    await clock.until(lambda: chat.texts() == ["hello"], within=60)


async def test_a_request_waits_for_a_message_that_is_slow(api, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, seconds=10)

    answer = await clock.run(send(api), within=20)

    assert (answer.status_code, answer.json()["status"]) == (200, "sent")


async def test_a_refusal_by_the_platform_is_a_settled_result(api, chat):
    chat.faults.inject(Fault.PERMISSION)

    answer = await send(api)

    assert (answer.status_code, answer.json()["status"]) == (200, "failed")
    assert answer.json()["failure"]["kind"] == "permission"


async def test_only_so_many_wait_and_stopping_answers_them(serve, host, chat, clock, monkeypatch):
    monkeypatch.setattr(limits, "MOST_WAITING", 2)
    await chat.go_offline()
    async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
        async with serve(host) as api:
            client.base_url, client.headers = api.base_url, api.headers
            requests = [asyncio.create_task(send(client, wait=100)) for _ in range(3)]
            await asyncio.wait(requests, return_when="FIRST_COMPLETED")
            await clock.advance(2)
            assert sum(request.done() for request in requests) == 1
        answers = await asyncio.gather(*requests)

    assert [answer.status_code for answer in answers] == [202] * 3
    assert sorted(answer.json()["id"] for answer in answers) == [1, 2, 3]


async def test_files_are_uploaded(api, chat):
    answer = await upload(api, ("files", ("../a.txt", b"one")), ("files", ("b.txt", b"two")))

    assert answer.json()["status"] == "sent"
    assert [file for message in chat.messages() for file in message.files] == [
        ("a.txt", b"one"),
        ("b.txt", b"two"),
    ]


async def test_an_upload_that_is_cut_short_sends_nothing(api, chat):
    parts = [("message", (None, json.dumps(HELLO))), ("files", ("a.txt", b"x" * 100))]
    whole = api.build_request("POST", "/v1/messages", files=parts)
    kind = {"Content-Type": whole.headers["Content-Type"]}

    answer = await api.post("/v1/messages", content=whole.read()[:-80], headers=kind)

    assert (answer.status_code, answer.json()["fields"]) == (400, ["body"])
    assert not chat.messages()


async def test_the_json_beside_a_file_may_be_as_large_as_any(api):
    padded = json.dumps(HELLO).ljust(limits.JSON_BYTES)
    parts = [("message", (None, padded)), ("files", ("a.txt", b"one"))]

    assert (await api.post("/v1/messages", files=parts)).json()["status"] == "sent"


async def test_a_key_in_the_body_is_directed_to_its_header(api):
    assert "header Idempotency-Key" in (await send(api, key="k")).json()["detail"]


async def test_a_path_is_never_read(api, chat, tmp_path):
    (secret := tmp_path / "secret").write_text("secret")

    as_part = await upload(api, ("files", (None, str(secret))))
    as_field = await send(api, attachments=[str(secret)])

    assert (as_part.status_code, as_part.json()["fields"]) == (422, ["files"])
    assert (as_field.status_code, as_field.json()["fields"]) == (422, ["attachments"])
    assert not chat.messages()


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"to": "nobody:room"}, "to"),
        ({"to": "no colon"}, "to"),
        ({"to": None}, "to"),
        ({"text": ""}, "text"),
        ({"text": 5}, "text"),
        ({"txt": "misspelt"}, "txt"),
        ({"wait": 121}, "wait"),
        ({"ttl": 0}, "ttl"),
        ({"mentions": "ann"}, "mentions"),
        ({"send_at": "2030-01-01T10:00:00"}, "send_at"),
        ({"buttons": [[{"value": "no label"}]]}, "buttons.0.0.label"),
    ],
)
async def test_bad_input_is_refused_by_name(api, chat, fields, named):
    answer = await send(api, **fields)

    assert (answer.status_code, answer.json()["fields"]) == (422, [named])
    assert not chat.messages()


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b'{"text": "\\ud800"}', b"[" * 9999])
async def test_a_body_that_is_no_json_object_is_refused(api, body):
    answer = await api.post("/v1/messages", content=body)

    assert (answer.status_code, answer.json()["fields"]) == (422, ["body"])


async def test_a_body_past_the_limit_is_refused_whether_or_not_its_length_is_given(api):
    async def chunks():
        yield too_long

    too_long = b" " * (limits.JSON_BYTES + 1)
    for content in (too_long, chunks()):
        answer = await api.post("/v1/messages", content=content)
        assert answer.status_code == 413
        assert "4,194,304 bytes" in answer.json()["detail"]


async def test_uploads_have_limits_of_their_own(api, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", limits.JSON_BYTES * 2)
    large = ("files", ("large.bin", b"x" * (limits.JSON_BYTES + 1)))

    assert (await upload(api, large)).status_code == 200
    assert (await upload(api, large, large)).status_code == 413
    assert (await upload(api, *[("files", ("a", b"x"))] * 11)).json()["fields"] == ["files"]


async def test_a_key_that_names_another_chats_message_is_refused(api):
    await send(api, {"Idempotency-Key": "k"})

    answer = await send(api, {"Idempotency-Key": "k"}, to="bot:other")

    assert (answer.status_code, answer.json()["fields"]) == (422, ["Idempotency-Key"])


async def test_the_answer_follows_a_message_to_its_fallback(api, chat, clock):
    chat.faults.inject(Fault.RATE_LIMIT, conversation="room", seconds=60)

    answer = await clock.run(send(api, ttl=5, fallback=["bot:other"]), within=20)

    assert (answer.json()["status"], answer.json()["fallback"]["status"]) == ("failed", "sent")
    assert (chat.texts(), chat.texts("other")) == ([], ["hello"])


async def test_an_upsert_keeps_one_message(api, host, chat):
    for text in ("10%", "73%"):
        await api.post("/v1/keys/upsert", json=HELLO | {"key": "job", "text": text})
        await chat.idle(host)

    assert chat.texts() == ["73%"]


async def test_a_scheduled_message_is_moved_or_cancelled_by_its_key(api, host, chat):
    async def in_time(action, key, **more):
        answer = await api.post(f"/v1/keys/{action}", json={"to": "bot:room", "key": key} | more)
        return answer.json()["in_time"]

    for key in ("moved", "cancelled"):
        answer = await send(api, {"Idempotency-Key": key}, text=key, send_at="2999-01-01T00:00:00Z")
        assert answer.status_code == 202

    assert await in_time("cancel", "cancelled")
    assert await in_time("reschedule", "moved", send_at="2000-01-01T00:00:00Z")
    await chat.idle(host)
    assert chat.texts() == ["moved"]
    assert not await in_time("cancel", "moved")
