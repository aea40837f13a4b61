import json

import pytest

from msglife_core.testing import Fault

KEY = {"Idempotency-Key": "sales/12"}


def start(api, *rooms, **fields):
    body = {"to": [f"bot:{room}" for room in rooms], "text": "Sale"} | fields
    return api.post("/v1/broadcasts", json=body, headers=KEY)


async def every_page(api, path, field):
    pages, query = [], {"limit": 2}
    while query.get("cursor", "first"):
        page = (await api.get(path, params=query)).json()
        pages.append([item[field] for item in page["items"]])
        query["cursor"] = page["next"]
    return pages


async def test_a_repeat_adds_those_who_are_missing(api, host, chat):
    assert (await start(api, "a", "b")).status_code == 202
    await start(api, "b", "c")
    await chat.idle(host)

    progress = (await api.get("/v1/broadcasts/sales%2F12")).json()
    assert (progress["total"], progress["sent"]) == (3, 3)
    assert [chat.texts(room) for room in "abc"] == [["Sale"]] * 3


async def test_a_file_goes_to_everybody(api, host, chat):
    message = json.dumps({"to": ["bot:a", "bot:b"]})

    await api.post("/v1/broadcasts", data={"message": message}, files={"files": ("a.txt", b"a")})
    await chat.idle(host)

    assert [chat.messages(room)[0].files for room in "ab"] == [[("a.txt", b"a")]] * 2


async def test_one_bad_address_is_named_and_nobody_is_added(api):
    answer = await start(api, to=["bot:a", "nobody:b"])

    assert (answer.status_code, answer.json()["fields"]) == (422, ["to"])
    assert answer.json()["detail"].startswith("Recipient 2:")
    assert (await api.get("/v1/broadcasts/sales/12")).status_code == 404


async def test_other_failures_are_counted_and_retried_apart_from_a_broadcast_s(api, host, chat):
    chat.faults.inject(Fault.PERMISSION, times=3)
    await host.send("bot:room", "Booked")
    await start(api, "a", "b")
    await chat.idle(host)

    await api.post("/v1/outbox/retry", json={"in_broadcast": False})
    await chat.idle(host)

    assert [chat.texts(room) for room in ("room", "a", "b")] == [["Booked"], [], []]
    count = host.operator.outbox.count
    assert [await count(in_broadcast=True), await count(in_broadcast=False)] == [2, 1]


async def test_the_undelivered_are_paged_across_every_reason(api, host, chat):
    chat.faults.inject(Fault.PERMISSION, times=3)
    await start(api, *"abc")
    await chat.idle(host)
    await api.post("/v1/broadcasts/sales/12/pause")
    await start(api, *"defg")
    await api.post("/v1/broadcasts/sales/12/cancel")

    pages = await every_page(api, "/v1/undelivered-recipients/sales/12", "to")

    assert [len(page) for page in pages] == [2, 2, 2, 1]
    assert sorted(to for page in pages for to in page) == [f"bot:{room}" for room in "abcdefg"]
    assert (await api.post("/v1/broadcasts/sales/12/resume")).status_code == 409


@pytest.mark.parametrize("key", ["sale/undelivered", "sale/pause", "sale/cancel"])
async def test_a_key_may_end_in_any_word(api, host, key):
    await host.broadcast(["bot:a"], "Sale", key="sale")
    await host.broadcast(["bot:a", "bot:b"], "Sale", key=key)

    assert (await api.get(f"/v1/broadcasts/{key}")).json()["key"] == key
    assert (await api.post(f"/v1/broadcasts/{key}/pause")).json()["key"] == key


async def test_broadcasts_are_paged_newest_first(api, host):
    for key in "abc":
        await host.broadcast(["bot:room"], "Sale", key=key)

    assert await every_page(api, "/v1/broadcasts", "key") == [["c", "b"], ["a"]]
    for path in ("/v1/broadcasts", "/v1/undelivered-recipients/a"):
        assert (await api.get(f"{path}?cursor=x")).json()["fields"] == ["cursor"]
