import json

import pytest

from msglife_core.sdk import PlatformError, Secret
from msglife_core.sdk.http import Response
from msglife_slack import Settings
from msglife_slack.client import is_within
from msglife_slack.errors import result_of


def failure_of(status, body, **headers):
    raw = body if isinstance(body, bytes) else json.dumps({"ok": False, "error": body}).encode()
    with pytest.raises(PlatformError) as raised:
        result_of("chat.postMessage", Response(status, headers, raw))
    return raised.value.failure


@pytest.mark.parametrize(
    ("kind", "codes"),
    [
        ("rate_limit", "ratelimited rate_limited"),
        ("auth", "not_authed invalid_auth token_revoked token_expired account_inactive"),
        ("permission", "missing_scope not_in_channel is_archived restricted_action_thread_locked"),
        ("permission", "cant_update_message cant_delete_message edit_window_closed"),
        ("not_found", "channel_not_found message_not_found thread_not_found"),
        ("invalid_payload", "no_text msg_too_long invalid_blocks invalid_metadata_schema"),
        ("conflict", "streaming_state_conflict already_reacted"),
    ],
)
def test_a_refusal_under_http_200_posted_nothing(kind, codes):
    failures = [failure_of(200, code) for code in codes.split()]
    assert {(failure.kind, failure.posted) for failure in failures} == {(kind, "no")}


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (200, "fatal_error"),
        (200, "internal_error"),
        (200, "service_unavailable"),
        (200, "a_code_from_the_future"),
        (200, b"<html>"),
        (200, b"[]"),
        (503, "channel_not_found"),
        (302, b""),
    ],
)
def test_anything_else_may_have_posted(status, body):
    assert failure_of(status, body).posted == "maybe"


@pytest.mark.parametrize(("header", "wait"), [("30", 30), ("soon", None), ("-1", None)])
def test_a_429_is_a_rate_limit_whatever_its_body(header, wait):
    failure = failure_of(429, b"slow down", **{"Retry-After": header})
    assert (failure.kind, failure.posted, failure.retry_after) == ("rate_limit", "no", wait)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"token": Secret("xapp-1")}, "bot token"),
        ({"token": Secret("Bearer xoxb-1")}, "bot token"),
        ({"app_token": Secret("xoxb-1")}, "app-level token"),
        ({"api_url": "slack.example"}, "http"),
        ({"catch_up": -1}, "catch_up"),
    ],
)
def test_bad_settings_are_named(settings, complaint):
    with pytest.raises(ValueError, match=complaint):
        Settings(**{"token": Secret("xoxb-1"), **settings})


def test_only_the_apis_own_hosts_are_trusted_with_the_token():
    api = "https://slack.example/api"
    assert is_within("https://files.slack.example/f", api)
    for host in (
        "notslack.example",
        "slack.example.other.example",
        "other.example\\.slack.example",
    ):
        assert not is_within(f"https://{host}/f", api)
    assert not is_within("http://files.slack.example/f", api)
