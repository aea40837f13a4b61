"""Every answer that Telegram is known to give, and what the channel makes of it."""

import pytest

from msglife_core.sdk import Secret
from msglife_telegram import Settings
from msglife_telegram.errors import TelegramError

IN_ALBUM = "failed to send message #2 with the error message"
REFUSALS = {
    (401, "auth"): ["Unauthorized"],
    (404, "auth"): ["Not Found"],
    (400, "auth"): ["Logged out"],
    (421, "auth"): ["Misdirected Request: unallowed token specified"],
    (403, "permission"): [
        "Forbidden: bot was blocked by the user",
        "Forbidden: user is deactivated",
        "Forbidden: bot was kicked from the supergroup chat",
        "Forbidden: bot is not a member of the channel chat",
        "Forbidden: bot can't initiate conversation with a user",
        "Forbidden: the group chat was deleted",
        f'Forbidden: {IN_ALBUM} "User is deactivated"',
    ],
    (400, "permission"): [
        "Bad Request: not enough rights to send text messages to the chat",
        "Bad Request: have no write access to the chat",
        "Bad Request: need administrator rights in the channel chat",
        "Bad Request: message can't be edited",
        "Bad Request: message can't be deleted for everyone",
        "Bad Request: TOPIC_CLOSED",
        "Bad Request: CHAT_WRITE_FORBIDDEN",
        "Bad Request: CHAT_SEND_PLAIN_FORBIDDEN",
        "Bad Request: CHAT_GUEST_SEND_FORBIDDEN",
        "Bad Request: CHAT_RESTRICTED",
        "Bad Request: CHAT_ADMIN_REQUIRED",
        "Bad Request: CHANNEL_PRIVATE",
        "Bad Request: USER_BANNED_IN_CHANNEL",
        "Bad Request: ALLOW_PAYMENT_REQUIRED_5",
        "Bad Request: FROZEN_METHOD_INVALID",
        f'Bad Request: {IN_ALBUM} "USER_IS_BLOCKED"',
        f'Bad Request: {IN_ALBUM} "Have no write access to the chat"',
    ],
    (400, "not_found"): [
        "Bad Request: chat not found",
        "Bad Request: private chat not found",
        "Bad Request: message thread not found",
        "Bad Request: TOPIC_DELETED",
        "Bad Request: wrong direct messages topic identifier specified",
        "Bad Request: MESSAGE_ID_INVALID",
        "Bad Request: PEER_ID_INVALID",
        "Bad Request: invalid file_id",
        "Bad Request: message to be replied not found",
        "Bad Request: message to edit not found",
        "Bad Request: message to delete not found",
        "Bad Request: group chat was upgraded to a supergroup chat",
    ],
    (400, "invalid_payload"): [
        "Bad Request: message is too long",
        "Bad Request: message caption is too long",
        "Bad Request: text is too long",
        "Bad Request: message text is empty",
        "Bad Request: text must be non-empty",
        "Bad Request: can't parse entities: unexpected end at byte offset 401",
        "Bad Request: QUOTE_TEXT_INVALID",
        "Bad Request: SOMETHING_NEW 429",
        "Bad Request: entity URL 'https://a.example/topic_closed' is invalid: wrong HTTP URL",
        "Bad Request: user restricted receiving of voice note messages",
        "Bad Request: group send failed",
        f'Bad Request: {IN_ALBUM} "PHOTO_INVALID_DIMENSIONS"',
    ],
    (404, "invalid_payload"): ["Not Found: method not found"],
    (400, "conflict"): ["Bad Request: message is not modified: specified new message content"],
    (409, "conflict"): ["Conflict: terminated by other getUpdates request"],
    (429, "rate_limit"): ["Too Many Requests: retry after 401"],
}
GONE = ("blocked", "BLOCKED", "deactivated", "kicked", "a member", "was deleted", "chat not found")


def failure_for(code, description, *, strict=False, took=0, **parameters):
    answer = {"error_code": code, "description": description, "parameters": parameters}
    return TelegramError(answer, took=took, strict_rate_limits=strict).failure


@pytest.mark.parametrize(
    ("code", "kind", "description"),
    [(*key, description) for key, descriptions in REFUSALS.items() for description in descriptions],
)
def test_a_refusal_posted_nothing(code, kind, description):
    failure = failure_for(code, description, **({"retry_after": 401} if code == 429 else {}))

    assert (failure.kind, failure.posted) == (kind, "no")
    assert description in failure.detail
    assert failure.recipient_gone == any(words in description for words in GONE)


@pytest.mark.parametrize(
    ("code", "description", "kind", "may_resend"),
    [
        (500, "Internal Server Error: chat not found", "unknown", True),
        (502, "Bad Gateway", "unknown", True),
        (500, "Internal Server Error: restart", "unknown", True),
        (500, "Internal Server Error: sent message was immediately deleted", "unknown", False),
        (400, f'Bad Request: {IN_ALBUM} "Message was not sent"', "invalid_payload", False),
    ],
)
def test_other_errors_may_have_posted(code, description, kind, may_resend):
    failure = failure_for(code, description)

    assert (failure.kind, failure.posted, failure.may_resend) == (kind, "maybe", may_resend)
    assert not failure.recipient_gone


@pytest.mark.parametrize(
    ("retry_after", "circumstances", "posted"),
    [
        (5, {}, "maybe"),
        (8, {}, "maybe"),
        (7, {"took": 1.5}, "no"),
        (40, {"took": 2}, "maybe"),
        (7, {"strict": True}, "maybe"),
        (9, {"strict": True}, "no"),
        (9, {"strict": True, "took": 2}, "maybe"),
    ],
)
def test_a_rate_limit_that_could_be_a_timeout_may_have_posted(retry_after, circumstances, posted):
    failure = failure_for(429, "Too Many Requests", retry_after=retry_after, **circumstances)

    assert (failure.kind, failure.posted) == ("rate_limit", posted)
    assert (failure.retry_after, failure.scope, failure.may_resend) == (retry_after, None, True)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"token": Secret("bot123:hush")}, "as @BotFather gives it"),
        ({"token": Secret("123:hush/../x")}, "as @BotFather gives it"),
        ({"api_url": "127.0.0.1:8081"}, "starts with http"),
        ({"webhook_secret": Secret("hush hush")}, "letters, digits"),
        ({"files_dir": "/srv/bot-api"}, "needs api_url"),
        ({"timeout": 0}, "more than 0"),
        ({"poll_timeout": 51}, "from 1 to 50"),
    ],
)
def test_a_wrong_setting_is_named_without_showing_a_secret(settings, complaint):
    with pytest.raises(ValueError, match=complaint) as error:
        Settings(**{"token": Secret("1:a"), **settings})

    assert "hush" not in str(error.value)
