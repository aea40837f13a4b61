"""The Bot API methods that change a chat, with the limits that Telegram puts on them."""

import struct
from collections.abc import Callable
from functools import partial

from attrs import Factory, define

from msglife_core.sdk import Button, Json, Operation, Poll
from msglife_core.sdk.simulator import ChatMessage

from ._text import first_link, is_url, mentioned_in
from ._wire import Params, Refused, Uploaded
from ._world import BLOCKED, BOT, MEDIA_TYPES, Chat, World, caption_content, text_content

MAX_REQUEST_BYTES = 50_000_000

_DELETABLE_FOR = 48 * 3600
_DRAFT_LASTS = 30
_EPHEMERAL_ANSWERABLE_FOR = 15
_REACTIONS = "❤ 👍 👎 🔥 🥰 👏 😁 🤔 🤯 😱 😢 🎉 🤩 🙏 👌 🕊 😍 💯 🤣 ⚡ 🏆 💔 😭 👀 🤝 ✍ 🫡 🤷"
_PNG_HEAD = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the"
    " same as a current content and reply markup of the message"
)


@define
class ChatMethods:
    """Each takes a request's parameters, and returns its result or raises `Refused`."""

    _world: World
    _with_reply_keyboard: set[tuple[str, str]] = Factory(set)

    def table(self) -> dict[str, tuple[Operation, Callable[[Params], Json]]]:
        return {
            "sendMessage": (Operation.SEND, self.send_message),
            **{
                f"send{type.title()}": (Operation.SEND, partial(self.send_media, type))
                for type in MEDIA_TYPES
            },
            "sendMediaGroup": (Operation.SEND, self.send_media_group),
            "sendPoll": (Operation.SEND, self.send_poll),
            "editMessageText": (Operation.EDIT, self.edit_text),
            "editMessageCaption": (Operation.EDIT, self.edit_caption),
            "deleteMessage": (Operation.DELETE, self.delete),
            "setMessageReaction": (Operation.REACT, self.react),
            "sendMessageDraft": (Operation.DRAFT, self.send_draft),
            "sendChatAction": (Operation.TYPING, self.send_chat_action),
        }

    def send_message(self, params: Params) -> Json:
        return self._previewed(self._post(params, text_content(params)).wire, params)

    def send_media(self, type: str, params: Params) -> Json:
        file = self._file(type, params.get(type), params)
        if _is_unusable(type, file):
            raise Refused("PHOTO_INVALID_DIMENSIONS")
        may_convert = type == "document" and not params.get("disable_content_type_detection")
        is_silent_video = type == "video" and file.content.startswith(b"silent")
        if is_silent_video or (may_convert and file.name.endswith(".gif")):
            type = "animation"
        return self._post_file(params, type, file, caption_content(params))

    def send_media_group(self, params: Params) -> Json:
        album = params.get("media", [])
        if not 2 <= len(album) <= 10:
            raise Refused("an album must have 2-10 messages")
        types = {item["type"] for item in album}
        if types & {"voice", "animation"}:
            raise Refused("can't parse InputMedia: type is unsupported")
        if len(types) > 1 and types & {"document", "audio"}:
            raise Refused("document and audio can't be mixed with other media types")
        files = [self._file(item["type"], item["media"], params) for item in album]
        for position, (item, file) in enumerate(zip(album, files, strict=True), 1):
            if _is_unusable(item["type"], file):
                raise Refused.for_album_item(position, "PHOTO_INVALID_DIMENSIONS")
        chat = self._world.chats.get(str(params.get("chat_id")))
        if chat and chat.forbidden == BLOCKED:
            # A block is found only in posting, so it comes wrapped and untranslated.
            raise Refused.for_album_item(1, "USER_IS_BLOCKED")
        group = {"media_group_id": f"album-{len(self._world.files)}"}
        contents = [caption_content(item) | group for item in album]
        # These are ignored, without a word.
        params = params | {"reply_markup": None, "ephemeral_message_parameters": None}
        return [
            self._post_file(params, item["type"], file, content)
            for item, file, content in zip(album, files, contents, strict=True)
        ]

    def send_poll(self, params: Params) -> Json:
        question = params.get("question", "")
        options = [o if isinstance(o, str) else o["text"] for o in params.get("options", [])]
        if not 1 <= len(question) <= 300:
            raise Refused("poll question length must be from 1 to 300")
        if not 1 <= len(options) <= 12:
            raise Refused("poll must have from 1 to 12 options")
        if not all(1 <= len(option) <= 100 for option in options):
            raise Refused("poll options length must be from 1 to 100")
        if self._world.writable_chat(params).is_direct_messages:
            raise Refused("polls can't be sent to channel direct messages chats")
        multiple = params.get("allows_multiple_answers", False)
        poll = {
            "id": "1",
            "type": "regular",
            "question": question,
            "options": [
                {"persistent_id": str(index), "text": option, "voter_count": 0}
                for index, option in enumerate(options)
            ],
            "total_voter_count": 0,
            "is_closed": False,
            "is_anonymous": True,
            "allows_multiple_answers": multiple,
            "allows_revoting": True,
            "members_only": False,
        }
        message = self._post(params | {"ephemeral_message_parameters": None}, {"poll": poll})
        message.poll = Poll(question, options, multiple)
        return message.wire

    def edit_text(self, params: Params) -> Json:
        message = self._editable(params)
        if "text" not in message.wire:
            raise Refused("there is no text in the message to edit")
        content = text_content(params)
        if "link_preview_options" in params:
            content["link_preview_options"] = params["link_preview_options"]
        edited = self._edit(message, params, content, "text", "entities")
        return self._previewed(edited, params)

    def edit_caption(self, params: Params) -> Json:
        message = self._editable(params)
        if not message.files:
            raise Refused("there is no caption in the message to edit")
        return self._edit(message, params, caption_content(params), "caption", "caption_entities")

    def delete(self, params: Params) -> Json:
        message = self._target(params, "delete")
        if self._world.clock.now() - message.at > _DELETABLE_FOR:
            raise Refused("message can't be deleted for everyone")
        message.deleted = True
        return True

    def react(self, params: Params) -> Json:
        message = self._target(params, "react")
        emoji = [reaction["emoji"] for reaction in params.get("reaction", [])]
        if len(emoji) > 1 or not set(emoji) <= set(_REACTIONS.split()):
            raise Refused("REACTION_INVALID")
        message.reactions = emoji
        return True

    def send_draft(self, params: Params) -> Json:
        chat = self._world.writable_chat(params)
        if chat.type != "private":
            raise Refused("TEXTDRAFT_PEER_INVALID")
        if not int(params.get("draft_id", 0)):
            raise Refused("RANDOM_ID_INVALID")
        topic, content = _topic(chat, params), text_content(params) if params.get("text") else {}
        until = self._world.clock.now() + _DRAFT_LASTS
        self._world.drafts[str(chat.id), str(topic) if topic else None] = params | content, until
        return True

    def send_chat_action(self, params: Params) -> Json:
        chat = self._world.writable_chat(params)
        if chat.is_direct_messages:
            raise Refused("chat actions can't be sent to channel direct messages chats")
        topic = _topic(chat, params)
        self._world.typed_in.append((str(chat.id), str(topic) if topic else None))
        return True

    def _previewed(self, wire: Params, params: Params) -> Params:
        link = first_link(wire["text"], wire.get("entities", []))
        if link and not params.get("link_preview_options", {}).get("is_disabled"):
            self._world.fetched_links.append(link)
        return wire

    def _post(self, params: Params, content: Params) -> ChatMessage:
        chat = self._world.writable_chat(params)
        topic = _topic(chat, params)
        markup = params.get("reply_markup") or {}
        buttons = _buttons(markup)
        original, quote = self._reply(chat, params.get("reply_parameters"))
        message = self._world.add_message(chat, BOT, content, topic=topic, reply_to=original)
        message.quote, message.buttons = quote, buttons
        if ephemeral := params.get("ephemeral_message_parameters"):
            self._world.make_ephemeral(message, str(ephemeral["receiver_user_id"]))
        message.silent = params.get("disable_notification", False)
        if buttons:
            message.wire["reply_markup"] = markup
        elif "keyboard" in markup:
            self._with_reply_keyboard.add((message.conversation, message.id))
        if "link_preview_options" in params:
            message.wire["link_preview_options"] = params["link_preview_options"]
        if params.get("protect_content"):
            message.wire["has_protected_content"] = True
        return message

    def _post_file(self, params: Params, type: str, file: Uploaded, content: Params) -> Json:
        if type == "photo" and file.content.startswith(b"GIF8"):
            file = Uploaded(file.name, b"only its first frame")
        message = self._post(params, content | self._world.add_file(type, file))
        message.files.append((file.name, file.content))
        message.media_types += [file.media_type] if file.media_type else []
        return message.wire

    def _reply(self, chat: Chat, reply: Params | None) -> tuple[ChatMessage | None, str | None]:
        if not reply:
            return None, None
        if ephemeral := reply.get("ephemeral_message_id"):
            asked = self._world.messages.find(str(chat.id), str(ephemeral))
            if not asked or self._world.clock.now() - asked.at > _EPHEMERAL_ANSWERABLE_FOR:
                raise Refused("message to be replied not found")
            return None, None
        original = self._world.messages.find(str(chat.id), str(reply["message_id"]))
        if original is None:
            if reply.get("allow_sending_without_reply"):
                return None, None
            raise Refused("message to be replied not found")
        quote = reply.get("quote")
        if quote and (len(quote) > 1024 or quote not in original.text):
            raise Refused("QUOTE_TEXT_INVALID")
        return original, quote

    def _file(self, type: str, given: Uploaded | str | None, params: Params) -> Uploaded:
        if isinstance(given, str):
            if (actual := self._world.file_types.get(given, type)) != type:
                raise Refused(f"can't use file of type {actual.title()} as {type.title()}")
            attached = given.startswith("attach://")
            given = params.get(given[9:]) if attached else self._world.files.get(given)
        if not isinstance(given, Uploaded):
            raise Refused("wrong file identifier/HTTP URL specified")
        if not given.content:
            raise Refused("file must be non-empty")
        if (
            sum(len(f.content) for f in params.values() if isinstance(f, Uploaded))
            > MAX_REQUEST_BYTES
        ):
            raise Refused("Request Entity Too Large", 413)
        if type == "photo" and len(given.content) > 10_000_000:
            raise Refused("file is too big for a photo")
        return given

    def _target(self, params: Params, verb: str) -> ChatMessage:
        chat = self._world.writable_chat(params)
        message = self._world.messages.find(str(chat.id), str(params.get("message_id")))
        if message is None:
            raise Refused(f"message to {verb} not found")
        return message

    def _editable(self, params: Params) -> ChatMessage:
        message = self._target(params, "edit")
        if not message.from_bot or (message.conversation, message.id) in self._with_reply_keyboard:
            raise Refused("message can't be edited")
        return message

    def _edit(
        self, message: ChatMessage, params: Params, content: Params, text: str, entities: str
    ) -> Json:
        markup = params.get("reply_markup") or {}
        if markup and "inline_keyboard" not in markup:
            raise Refused("inline keyboard expected")
        if buttons := _buttons(markup):
            content["reply_markup"] = markup
        replaced = (text, entities, "reply_markup")
        if all(message.wire.get(name) == content.get(name) for name in replaced):
            raise Refused(_NOT_MODIFIED)
        kept = {name: value for name, value in message.wire.items() if name not in replaced}
        message.wire = kept | content | {"edit_date": int(self._world.clock.now())}
        message.edit(content.get(text, ""))
        message.buttons = buttons
        message.mentioned |= mentioned_in(content)
        message.pinged = bool(message.mentioned)
        return message.wire


def _topic(chat: Chat, params: Params) -> int | None:
    topic: int | None
    if chat.is_direct_messages:
        if (topic := params.get("direct_messages_topic_id")) is None:
            raise Refused("channel direct messages topic must be specified")
        unknown = "wrong direct messages topic identifier specified"
    else:
        topic, unknown = params.get("message_thread_id"), "message thread not found"
    if topic is not None and topic not in chat.topics:
        raise Refused(unknown)
    return topic


def _is_unusable(type: str, file: Uploaded) -> bool:
    """Whether a photo is too large or too narrow. Only a PNG is measured."""
    if type != "photo" or not file.content.startswith(_PNG_HEAD):
        return False
    short, long = sorted(struct.unpack_from(">II", file.content, len(_PNG_HEAD)))
    return bool(short + long > 10_000 or long > 20 * short)


def _buttons(markup: Params) -> list[Button]:
    # Those beyond 8 in a row, or 100 in all, are dropped without a word.
    shown = [button for row in markup.get("inline_keyboard", []) for button in row[:8]][:100]
    for button in shown:
        if button.keys() == {"text"}:
            raise Refused("text buttons are unallowed in the inline keyboard")
        if "url" in button and not is_url(button["url"]):
            raise Refused("BUTTON_URL_INVALID")
        if "callback_data" in button and not 1 <= len(button["callback_data"].encode()) <= 64:
            raise Refused("BUTTON_DATA_INVALID")
    return [Button(b["text"], b.get("callback_data", ""), b.get("url")) for b in shown]
