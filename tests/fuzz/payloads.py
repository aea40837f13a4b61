"""Valid inbound payloads of each platform."""

_TELEGRAM_MESSAGE = {
    "message_id": 7,
    "date": 1_800_000_000,
    "chat": {"id": -100, "type": "supergroup"},
    "from": {"id": 1001, "first_name": "Ann", "is_bot": False},
    "is_topic_message": True,
    "message_thread_id": 3,
    "reply_to_message": {"message_id": 6, "from": {"id": 42}},
}
TELEGRAM = [
    {"message": _TELEGRAM_MESSAGE | {"text": "/stop@bot now"}},
    {
        "edited_message": _TELEGRAM_MESSAGE
        | {
            "edit_date": 1_800_000_001,
            "caption": "@bot look",
            "media_group_id": "9",
            "photo": [{"file_id": "f", "width": 1, "height": 1, "file_size": 5}],
        }
    },
    {
        "message": _TELEGRAM_MESSAGE
        | {
            "text": "@bot this",
            "entities": [
                {"type": "mention", "offset": 0, "length": 4},
                {"type": "text_link", "offset": 5, "length": 4, "url": "http://127.0.0.1"},
            ],
            "forward_origin": {"type": "user", "sender_user": {"first_name": "Bo"}},
            "quote": {"text": "that"},
            "location": {"latitude": 1.5, "longitude": 2},
        }
    },
    {"callback_query": {"id": "5", "data": "yes", "from": {"id": 1}, "message": _TELEGRAM_MESSAGE}},
]

_DISCORD_MESSAGE = {
    "id": "1300000000000000007",
    "type": 19,
    "channel_id": "1300000000000000001",
    "author": {"id": "1001", "username": "ann", "bot": True},
    "content": "<@42> hello",
    "nonce": "n",
    "flags": 0,
    "message_reference": {"message_id": "6"},
    "attachments": [
        {"id": "8", "url": "u", "filename": "a.png", "content_type": "image/png", "size": 5}
    ],
}
_DISCORD_CLICK = {
    "id": "1300000000000000009",
    "type": 3,
    "application_id": "42",
    "token": "an-interaction-token",
    "channel_id": "1",
    "member": {"user": {"id": "1001"}, "nick": "Ann"},
    "data": {"custom_id": "yes"},
    "message": {"id": "7"},
}
_DISCORD_COMMAND = {"name": "order", "type": 1, "options": [{"type": 3, "value": "tea"}]}
_DISCORD_REACTION = {
    "user_id": "1001",
    "channel_id": "1",
    "message_id": "7",
    "emoji": {"id": "3", "name": "wave"},
}
DISCORD = [
    {"MESSAGE_CREATE": _DISCORD_MESSAGE},
    {"MESSAGE_CREATE": _DISCORD_MESSAGE | {"guild_id": "2", "author": {"id": "42"}}},
    {"MESSAGE_UPDATE": _DISCORD_MESSAGE | {"guild_id": "2", "edited_timestamp": "2027-01-01"}},
    {"INTERACTION_CREATE": _DISCORD_CLICK},
    {"INTERACTION_CREATE": _DISCORD_CLICK | {"type": 2, "data": _DISCORD_COMMAND}},
    {"MESSAGE_REACTION_ADD": _DISCORD_REACTION},
    {"MESSAGE_POLL_VOTE_ADD": _DISCORD_REACTION | {"guild_id": "2"}},
    {"MESSAGE_CREATE": _DISCORD_MESSAGE | {"type": 1, "mentions": [{"id": "42"}]}},
    {"GUILD_CREATE": {"id": "2", "channels": [{"id": "1", "type": 0, "position": 0}]}},
]

_SLACK_MESSAGE = {
    "type": "message",
    "channel": "C1",
    "user": "U1",
    "ts": "1800000000.000100",
    "thread_ts": "1800000000.000001",
    "text": "<@U42> see <http://127.0.0.1|this>",
    "user_profile": {"display_name": "Ann"},
    "files": [{"id": "F1", "name": "a.png", "mimetype": "image/png", "size": 5}],
    "metadata": {"event_type": "msglife_message", "event_payload": {"id": "n"}},
}
_SLACK_EDIT = {
    "type": "message",
    "subtype": "message_changed",
    "channel": "D1",
    "message": _SLACK_MESSAGE | {"edited": {}},
    "previous_message": {"text": "before"},
}
SLACK = [
    {"type": "event_callback", "event": _SLACK_MESSAGE},
    {"type": "event_callback", "api_app_id": "A1", "event": _SLACK_MESSAGE | {"app_id": "A1"}},
    {"type": "event_callback", "event_id": "Ev1", "event": _SLACK_EDIT},
    {
        "type": "block_actions",
        "user": {"id": "U1", "username": "ann"},
        "container": {"type": "message", "channel_id": "C1", "message_ts": "1.1"},
        "actions": [{"type": "button", "action_id": "a", "value": "yes", "action_ts": "2.2"}],
    },
]

_LINE_EVENT = {
    "webhookEventId": "01H",
    "timestamp": 1_800_000_000_000,
    "replyToken": "r",
    "source": {"groupId": "C" + "1b" * 16, "userId": "U" + "0a" * 16},
}
_LINE_TEXT = {
    "id": "7",
    "type": "text",
    "text": "@bot hello",
    "quotedMessageId": "6",
    "mention": {"mentionees": [{"index": 0, "length": 4, "isSelf": True}]},
}
_LINE_FILE = {
    "id": "8",
    "type": "file",
    "fileName": "a.pdf",
    "fileSize": 5,
    "imageSet": {"id": "9"},
}
LINE = [
    {"destination": "U42", "events": [_LINE_EVENT | more, _LINE_EVENT | {"type": "follow"}]}
    for more in (
        {"type": "message", "message": _LINE_TEXT},
        {"type": "message", "message": _LINE_FILE},
        {"type": "postback", "postback": {"data": "yes"}},
    )
]

_CHAT_USER = {"name": "users/1001", "displayName": "Ann", "type": "HUMAN"}
_CHAT_SPACE = {"name": "spaces/A", "spaceType": "SPACE", "type": "ROOM"}
_CHAT_MESSAGE = {
    "name": "spaces/A/messages/b.c",
    "createTime": "2027-01-15T08:00:00.123456Z",
    "text": "@Bot look here",
    "formattedText": "@Bot look <https://example.org|here>",
    "thread": {"name": "spaces/A/threads/b"},
    "matchedUrl": {"url": "https://example.org"},
    "annotations": [{"userMention": {"user": {"displayName": "Bot", "type": "BOT"}}}],
    "attachment": [{"contentName": "a.png", "attachmentDataRef": {"resourceName": "r"}}],
    "quotedMessageMetadata": {"name": "spaces/A/messages/b.b", "quotedMessageSnapshot": {}},
}
GOOGLECHAT = [
    {"type": "MESSAGE", "user": _CHAT_USER, "space": _CHAT_SPACE, "message": _CHAT_MESSAGE},
    {
        "commonEventObject": {"parameters": {"msglife_value": "yes"}},
        "chat": {
            "user": _CHAT_USER,
            "eventTime": "2027-01-15T08:00:00Z",
            "buttonClickedPayload": {"space": _CHAT_SPACE, "message": {"name": "m"}},
        },
    },
]

_WHATSAPP_SENDER = {"id": "wamid.7", "from_user_id": "US.1", "timestamp": "1800000000"}
_WHATSAPP_PHOTO = {"type": "image", "image": {"id": "8", "mime_type": "image/png", "caption": "a"}}
_WHATSAPP_STATUS = {
    "id": "wamid.6",
    "status": "failed",
    "biz_opaque_callback_data": "msglife send 1-0-a US.1",
    "errors": [{"code": 131047, "error_data": {"details": "Too late"}}],
}
_WHATSAPP_VALUE = {
    "metadata": {"phone_number_id": "42"},
    "contacts": [{"user_id": "US.1", "wa_id": "14155551212", "profile": {"name": "Ann"}}],
    "statuses": [_WHATSAPP_STATUS],
}
WHATSAPP = [
    {
        "entry": [
            {
                "changes": [
                    {
                        "field": "messages",
                        "value": _WHATSAPP_VALUE | {"messages": [_WHATSAPP_SENDER | message]},
                    }
                ]
            }
        ]
    }
    for message in (
        _WHATSAPP_PHOTO | {"context": {"id": "wamid.6", "forwarded": True}, "group_id": "Y2"},
        {"type": "edit", "edit": {"original_message_id": "wamid.5", "message": _WHATSAPP_PHOTO}},
        {"type": "interactive", "interactive": {"button_reply": {"id": "yes"}}},
        {"type": "reaction", "reaction": {"message_id": "wamid.6", "emoji": "👍"}},
        {"type": "contacts", "contacts": [{"name": {}, "phones": [{"phone": "1"}]}]},
    )
]

ZALO = [
    {
        "event_name": "message.image.received",
        "message": {
            "message_id": "7",
            "date": 1_800_000_000_000,
            "chat": {"id": "3bec", "chat_type": "GROUP"},
            "from": {"id": "1001", "display_name": "Ann", "is_bot": False},
            "caption": "look",
            "photo_url": "http://127.0.0.1/a.jpg",
        },
    }
]

_TEAMS_ENVELOPE = {
    "id": "7",
    "timestamp": "2027-01-15T08:00:00.0000000Z",
    "from": {"id": "29:1ann", "name": "Ann", "aadObjectId": "a1"},
    "recipient": {"id": "28:42"},
    "conversation": {"id": "19:a@thread.tacv2;messageid=6", "conversationType": "channel"},
}
_TEAMS_MESSAGE = {
    "text": "<at>Bot</at> look",
    "entities": [
        {"type": "mention", "text": "<at>Bot</at>", "mentioned": {"id": "28:42"}},
        {"type": "quotedReply", "quotedReply": {"messageId": "6", "preview": "before"}},
    ],
    "attachments": [
        {"contentType": "text/html", "content": "<p>look</p>"},
        {"contentType": "image/*", "contentUrl": "http://127.0.0.1/emea/v3/attachments/1"},
        {
            "contentType": "application/vnd.microsoft.teams.file.download.info",
            "name": "a.pdf",
            "content": {"downloadUrl": "http://127.0.0.1/a.pdf", "uniqueId": "1"},
        },
    ],
}
TEAMS = [
    _TEAMS_ENVELOPE | activity
    for activity in (
        {"type": "message", **_TEAMS_MESSAGE},
        {"type": "message", "value": {"msglife": "yes"}, "replyToId": "6"},
        {"type": "invoke", "name": "adaptiveCard/action", "value": {"action": {"verb": "go"}}},
        {"type": "messageDelete"},
    )
]

_TLON_TIME = "170.141.184.508.356.307.331.746.144.321.123.123.200"
_TLON_ESSAY = {
    "author": {"ship": "~nec", "nickname": "Ann"},
    "sent": 1_800_000_000_000,
    "kind": "/chat",
    "content": [
        {"inline": [{"ship": "~zod"}, " hello", {"bold": ["you"]}]},
        {"block": {"image": {"src": "http://127.0.0.1/a.png"}}},
    ],
}
TLON = [
    {
        "nest": "chat/~zod/general",
        "response": {
            "post": {"id": _TLON_TIME, "r-post": {"set": {"essay": _TLON_ESSAY, "revision": "1"}}}
        },
    },
    {
        "whom": "~nec",
        "id": f"~nec/{_TLON_TIME}",
        "response": {"add": {"time": _TLON_TIME, "essay": _TLON_ESSAY}},
    },
]

IMESSAGE = [
    {
        "id": 7,
        "guid": "G7",
        "created_at": "2027-01-15T08:00:00+00:00",
        "chat_identifier": "chat123",
        "chat_guid": "iMessage;+;chat123",
        "is_group": True,
        "is_from_me": False,
        "sender": "+14155551212",
        "sender_name": "Ann",
        "destination_caller_id": "bot@example.com",
        "text": "hello",
        "thread_originator_guid": "G1",
        "reply_to_guid": "G6",
        "attachments": [{"filename": "~/a.png", "mime_type": "image/png", "total_bytes": 5}],
    }
]

NOSTR = [
    {
        "created_at": 1_800_000_000,
        "kind": 14,
        "tags": [["p", "0a" * 32], ["e", "1b" * 32], ["msglife", "1", "msglife.failure"]],
        "content": "hello",
    }
]
