"""A part as the Bot API request that posts it."""

from attrs import Factory, define

from msglife_core.sdk import Button, Call, Context, Draft, Json, Part, Poll
from msglife_core.sdk.http import Upload

from .chats import MessageRef
from .media import media_type_of

_BUTTONS_IN_A_ROW = 8
_GENERAL_TOPIC = "1"
_NO_PREVIEW = {"is_disabled": True}


@define
class Request:
    """A Bot API method with its arguments."""

    method: str
    params: dict[str, Json]
    uploads: dict[str, Upload] = Factory(dict)


def send_request(call: Call, chat: str, context: Context, *, unfurl: bool) -> Request:
    part = call.part
    if part.poll:
        request = _poll_request(part.poll)
    elif part.files:
        request = _media_request(call, context)
    else:
        request = Request("sendMessage", text_of(call, unfurl=unfurl))
    params = request.params
    params |= destination(chat, part.thread)
    if part.silent:
        params["disable_notification"] = True
    if part.reply_to:
        params |= _reply_to(MessageRef.parse(part.reply_to, call.conversation), call, chat)
    params |= markup_and_native(part)
    return request


def as_ephemeral(request: Request, part: Part) -> Request | None:
    """The same for one person's eyes. None for a method that would ignore that, and post to all."""
    if request.method in ("sendPoll", "sendMediaGroup") or not part.only_for:
        return None
    route = dict(part.route or {})
    if ephemeral := route.pop("ephemeral_message_id", None):
        request.params["reply_parameters"] = {"ephemeral_message_id": ephemeral}
    route["receiver_user_id"] = int(part.only_for)
    request.params["ephemeral_message_parameters"] = route
    return request


def draft_params(draft: Draft) -> dict[str, Json]:
    where = destination(draft.conversation, draft.part.thread)
    where |= {"chat_id": int(draft.conversation), "draft_id": draft.id, "can_stop": draft.can_stop}
    return {**where, **draft.body.as_text()}


def text_of(call: Call, *, unfurl: bool) -> dict[str, Json]:
    params: dict[str, Json] = call.body.as_text()
    if not unfurl:
        params["link_preview_options"] = _NO_PREVIEW
    return params


def destination(chat: str, thread: str | None) -> dict[str, Json]:
    chat, _, person = chat.partition("/")
    if person:
        return {"chat_id": chat, "direct_messages_topic_id": int(person)}
    # Telegram refuses the General topic's id, and posts there when none is given.
    if thread is None or thread == _GENERAL_TOPIC:
        return {"chat_id": chat}
    return {"chat_id": chat, "message_thread_id": int(thread)}


def target_of(call: Call) -> dict[str, Json]:
    """Name the message that `call` edits, deletes or reacts to."""
    assert call.part.target is not None
    target = MessageRef.parse(call.part.target, call.conversation)
    return {"chat_id": target.chat.partition("/")[0], "message_id": target.number}


def markup_and_native(part: Part) -> dict[str, Json]:
    if not part.buttons:
        return dict(part.native)
    # Telegram silently drops the buttons that a row has too many.
    rows = [
        [_button(button) for button in row[start : start + _BUTTONS_IN_A_ROW]]
        for row in part.buttons
        for start in range(0, len(row), _BUTTONS_IN_A_ROW)
    ]
    return {"reply_markup": {"inline_keyboard": rows}, **part.native}


def _button(button: Button) -> Json:
    action = {"url": button.url} if button.url else {"callback_data": button.value}
    return {"text": button.label, **action}


def _reply_to(original: MessageRef, call: Call, chat: str) -> dict[str, Json]:
    if original.chat != chat:
        return {}
    # The answer must arrive even if the question has been deleted meanwhile.
    reply: dict[str, Json] = {"message_id": original.number, "allow_sending_without_reply": True}
    if call.part.quote:
        reply["quote"] = call.part.quote
    return {"reply_parameters": reply}


def _poll_request(poll: Poll) -> Request:
    params = {
        "question": poll.question,
        "options": [{"text": option} for option in poll.options],
        "allows_multiple_answers": poll.multiple,
    }
    return Request("sendPoll", params)


def _media_request(call: Call, context: Context) -> Request:
    files = call.part.files
    types = [media_type_of(file) for file in files]
    params = call.body.as_caption() if call.part.text else {}
    if types == ["document"]:
        # Telegram might make a silent animation or a sticker of it. In an album it never does.
        params["disable_content_type_detection"] = True
    names = types if len(files) == 1 else [f"file{index}" for index in range(len(files))]
    named = dict(zip(names, files, strict=True))
    uploads = {
        name: Upload(context.read(file), file.size, file.name, file.media_type)
        for name, file in named.items()
        if not file.upload_id
    }
    if len(files) == 1:
        if files[0].upload_id:
            params[types[0]] = files[0].upload_id
        return Request(f"send{types[0].title()}", params, uploads)
    album = [
        {"type": media_type_of(file), "media": file.upload_id or f"attach://{name}"}
        for name, file in named.items()
    ]
    album[0] |= params
    return Request("sendMediaGroup", {"media": album}, uploads)
