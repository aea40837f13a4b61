"""The simulator refuses what Telegram refuses, and has its traps. Other tests rest on that."""

import aiohttp
import anyio
import pytest

from msglife_telegram.simulator import TelegramSimulator


async def call(telegram, method, **params):
    url = f"{telegram.url}/bot{telegram.token}/{method}"
    async with aiohttp.request("POST", url, json=params) as response:
        answer = await response.json()
    return answer["result"] if answer["ok"] else answer["description"]


async def polled_texts(telegram, **params):
    return [update["message"]["text"] for update in await call(telegram, "getUpdates", **params)]


def entity(type, offset, length, **details):
    return {"type": type, "offset": offset, "length": length, **details}


@pytest.mark.parametrize(
    ("params", "complaint"),
    [
        ({"text": "x" * 4097}, "message is too long"),
        ({"text": "x" + " " * 32768}, "text is too long"),
        ({"text": " \n"}, "text must be non-empty"),
        ({"text": "\ud800"}, "UTF-8"),
        ({"text": "😀", "entities": [entity("bold", 0, 1)]}, "middle of a UTF-16 symbol"),
        ({"entities": [entity("bold", 0, 9)]}, "after the end"),
        ({"entities": [entity("text_link", 0, 1, url="docs/a.md")]}, "is invalid"),
        ({"chat_id": 9}, "chat not found"),
        ({"message_thread_id": 1}, "message thread not found"),
        ({"reply_parameters": {"message_id": 9}}, "message to be replied not found"),
        (
            {"reply_markup": {"inline_keyboard": [[{"text": "a", "callback_data": "é" * 33}]]}},
            "BUTTON_DATA_INVALID",
        ),
    ],
)
async def test_it_refuses(telegram, chat, params, complaint):
    assert complaint in await call(
        telegram, "sendMessage", **{"chat_id": chat, "text": "hi"} | params
    )
    assert telegram.chats.texts(chat) == []


async def test_text_is_cleaned_and_entities_follow_it(telegram, chat):
    text = "\n a\r\n\tb @someone "
    sent = await call(
        telegram, "sendMessage", chat_id=chat, text=text, entities=[entity("bold", 6, 1)]
    )

    assert sent["text"] == "a\n b @someone"
    assert sent["entities"] == [entity("bold", 3, 1), entity("mention", 5, 8)]
    assert telegram.chats.from_bot(chat)[0].pinged


async def test_entities_beyond_the_cap_vanish(telegram, chat):
    entities = [entity("bold", 2 * index, 1) for index in range(101)]
    sent = await call(telegram, "sendMessage", chat_id=chat, text="a " * 101, entities=entities)

    assert sent["entities"] == entities[:100]


async def test_an_offset_destroys_what_is_below_it_unless_it_is_far_off(telegram, chat):
    first = telegram.updates.next_id
    for text in "abc":
        await telegram.say(chat, text)

    assert await polled_texts(telegram, offset=first + 100) == ["a", "b", "c"]
    assert await polled_texts(telegram, offset=first + 1) == ["b", "c"]
    assert await polled_texts(telegram, offset=-1) == ["c"]
    assert await polled_texts(telegram) == ["c"]


async def test_updates_expire_and_the_filter_persists(telegram, chat, clock):
    await call(telegram, "getUpdates", allowed_updates=["message"])
    await telegram.rewrite(await telegram.say(chat, "a"), "b")
    assert await polled_texts(telegram) == ["a"]

    await clock.advance(24 * 3600)
    assert await polled_texts(telegram) == []


async def test_a_second_poll_ends_the_first(telegram, clock):
    answers = []

    async def poll():
        answers.append(await call(telegram, "getUpdates", timeout=50))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(poll)
        await clock.until(lambda: telegram.called("getUpdates"))
        await call(telegram, "getUpdates")

    assert "terminated by other getUpdates request" in answers[0]


async def test_flood_control_stops_a_burst(clock):
    async with TelegramSimulator(clock, flood_control=True).running() as telegram:
        group = await telegram.new_group()
        answers = [await call(telegram, "sendMessage", chat_id=group, text="a") for _ in range(25)]

    assert any("Too Many Requests: retry after" in answer for answer in answers)
