"""The small helpers that adapters share."""

import pytest

from msglife_core.sdk import (
    ACCOUNT_SCOPE,
    FailureKind,
    MediaKind,
    PlatformError,
    Posted,
    RichText,
    Span,
    StoreError,
    Style,
    WebhookRequest,
    before_posting,
    hookimpl,
)
from msglife_core.sdk.http import Response
from msglife_core.testing import FakeChannel, FakeChat

NOON = "Thu, 01 Jan 2026 12:00:00 GMT"
TOO_DEEP = b"[" * 100_000


def failing_once_before_posting(clock, error):
    class Roundabout(FakeChannel):
        @hookimpl
        async def send(self, call, context):
            if call.last_failure is None:
                with before_posting():
                    raise error
            return await super().send(call, context)

    return FakeChat(clock, channel=Roundabout)


@pytest.mark.parametrize(
    "error",
    [
        PlatformError(FailureKind.UNKNOWN, "reset"),
        PlatformError(FailureKind.CONFLICT, "it is open already", posted=Posted.NO),
        StoreError("disk full"),
    ],
    ids=["in doubt", "conflict", "store"],
)
async def test_a_failure_before_posting_is_retried_unmarked(start_host, clock, error):
    chat = failing_once_before_posting(clock, error)
    async with start_host(chat) as host:
        await clock.run(host.send(chat.address, "hello", timeout=3600))
    assert chat.texts() == ["hello"]


@pytest.mark.parametrize("scope", [None, "a rate that sends do not have", ACCOUNT_SCOPE])
async def test_a_rate_limit_before_posting_delays_the_retry(start_host, clock, scope):
    limit = PlatformError(FailureKind.RATE_LIMIT, "slow down", retry_after=500, scope=scope)
    chat, began = failing_once_before_posting(clock, limit), clock.now()
    async with start_host(chat) as host:
        await clock.run(host.send(chat.address, "hello", timeout=3600))
    assert chat.messages()[0].at >= began + 500


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("7", 7),
        ("0.25", 0.25),
        ("Thu, 01 Jan 2026 12:01:30 GMT", 90),
        *((nonsense, None) for nonsense in ("", "soon", "0", "-1", "nan", "inf", "9" * 5000)),
        ("Thu, 01 Jan 99999999999 12:00:00 GMT", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_retry_after_is_a_sane_wait_or_none(value, seconds):
    assert Response(429, {"Retry-After": value, "Date": NOON}, b"").retry_after == seconds


@pytest.mark.parametrize(("value", "date"), [(NOON, 1767268800), ("", None), ("today", None)])
def test_the_servers_date_is_read_or_none(value, date):
    assert Response(200, {"Date": value}, b"").date == date


@pytest.mark.parametrize("body", [b"", b"<html>", b"\xff", TOO_DEEP], ids=len)
def test_a_body_that_is_not_json_raises_nothing_unexpected(body):
    assert WebhookRequest(body, {}).json() is None
    assert Response(502, {}, body).json_object() == {}
    with pytest.raises(PlatformError, match="not JSON"):
        Response(200, {}, body).json()


def test_only_an_object_is_a_json_object():
    assert Response(400, {}, b'{"code": 1}').json_object() == {"code": 1}
    assert Response(400, {}, b"[1]").json_object() == {}


def test_a_nodes_text_includes_what_is_nested():
    (bold,) = RichText("a b c", (Span(Style.BOLD, 0, 5), Span(Style.CODE, 2, 3))).tree()
    assert bold.text == "a b c"


def test_a_media_type_gives_a_kind():
    types = ("image/png", "video/mp4", "audio/ogg", "application/pdf", "")
    assert [MediaKind.of(type) for type in types] == ["photo", "video", "audio", "file", "file"]
