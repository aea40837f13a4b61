import threading

import pytest

from msglife_core import Attachment, Host, Message, Poll, Status
from msglife_core.sdk import (
    ConfigError,
    FailureKind,
    InvalidMessage,
    PlatformError,
    Posted,
    bridge,
)


@pytest.fixture
def host_for(msglife_store, clock):
    def make(durability="required", **functions):
        accounts = {"sms": {"plugin": bridge(durability=durability, **functions)}}
        return Host(store=msglife_store, accounts=accounts, clock=clock)

    return make


@pytest.fixture
def calls():
    return []


@pytest.fixture
def record(calls):
    async def record(*arguments):
        calls.append(arguments)
        return len(calls)

    return record


async def test_each_kind_of_message_goes_to_its_function(host_for, calls, record):
    poll = Poll("Tea?", ["yes", "no"])
    functions = {
        f"send_{kind}": lambda *arguments, kind=kind: record(kind, *arguments)
        for kind in ("text", "media", "payload", "poll")
    }
    messages = [
        "hello",
        Message(attachments=Attachment(b"data", name="a.txt")),
        Message("card", native={"colour": "red"}),
        Message(poll=poll),
    ]
    async with host_for(**functions) as host:
        result = await host.send("sms:ann", messages)

    assert result.receipt.platform_message_ids == ("1", "2", "3", "4")
    assert calls == [
        ("text", "ann", "hello"),
        ("media", "ann", Attachment(b"data", name="a.txt", kind="file", media_type="text/plain")),
        ("payload", "ann", "card", {"colour": "red"}),
        ("poll", "ann", poll),
    ]


async def test_a_plain_function_runs_off_the_event_loop(host_for):
    async with host_for(send_text=lambda to, text: threading.get_ident()) as host:
        result = await host.send("sms:ann", "hello")

    assert result.receipt.primary_id not in (None, str(threading.get_ident()))


@pytest.mark.parametrize(
    "message", [Message(poll=Poll("Tea?", ["yes", "no"])), Message("hush", silent=True)]
)
async def test_what_no_function_takes_is_refused(host_for, calls, record, message):
    async with host_for(send_text=record) as host:
        with pytest.raises(InvalidMessage):
            await host.send("sms:ann", message)

    assert calls == []


async def test_named_options_become_capabilities(host_for, calls, record):
    async def send_text(to, text, *, thread, silent):
        return await record(thread, silent)

    async with host_for(send_text=send_text) as host:
        await host.send("sms:ann", Message("hush", silent=True, thread="7"))

    assert calls == [("7", True)]


async def test_long_text_is_split(host_for, calls, record):
    async with host_for(send_text=record, text_limit=160) as host:
        await host.send("sms:ann", "word " * 100)

    assert max(len(text) for _, text in calls) <= 160
    assert " ".join(text for _, text in calls).split() == ["word"] * 100


@pytest.mark.parametrize(("durability", "durable"), [("required", True), ("disabled", False)])
async def test_the_named_durability_is_the_default(host_for, record, durability, durable):
    async with host_for(durability, send_text=record) as host:
        result = await host.send("sms:ann", "hello")

    assert (result.status, result.durable) == (Status.SENT, durable)


@pytest.mark.parametrize("answer", [None, True, "", {"ok": True}])
async def test_an_answer_that_is_no_id_is_not_success(host_for, clock, answer):
    async with host_for(send_text=lambda to, text: answer) as host:
        result = await clock.run(host.send("sms:ann", "hello"))

    assert result.status is Status.UNKNOWN_AFTER_SEND


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (OSError("reset"), Status.UNKNOWN_AFTER_SEND),
        (PlatformError(FailureKind.PERMISSION, "blocked", posted=Posted.NO), Status.FAILED),
    ],
)
async def test_only_a_classified_error_proves_anything(host_for, clock, calls, error, status):
    def send_text(to, text):
        calls.append(text)
        raise error

    async with host_for(send_text=send_text) as host:
        result = await clock.run(host.send("sms:ann", "hello"))

    assert (result.status, calls) == (status, ["hello"])


def test_the_durability_must_be_named():
    with pytest.raises(TypeError, match="durability"):
        bridge(send_text=print)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({}, "needs send_text"),
        ({"send_text": "print"}, "send_text must be a function"),
        ({"send_text": print, "durability": "always"}, "one of required, best_effort"),
        ({"send_text": print, "text_limit": 0}, "must be positive"),
    ],
)
def test_bad_arguments_are_named(arguments, complaint):
    with pytest.raises(ConfigError, match=complaint):
        bridge(**{"durability": "disabled", **arguments})
