"""Every kind of update and content that aiogram knows becomes a turn, or a drop with a reason.

A release of aiogram that knows another kind fails here until the channel has an answer to it.
"""

import re
from datetime import datetime
from itertools import count
from typing import Annotated, Literal, get_args, get_origin

import pytest
from aiogram import enums, types
from aiogram.types.base import TelegramObject

from msglife_telegram.inbound import allowed_updates
from msglife_telegram.kinds import AROUND_CONTENT, NOTICES

CONTENT = """
    text rich_message animation audio document live_photo paid_media photo sticker story video
    video_note voice checklist contact dice game poll venue location invoice successful_payment
    refunded_payment users_shared chat_shared passport_data giveaway web_app_data
"""
# `user_shared` is an older twin that comes with `users_shared`.
NOT_KINDS = {"unknown", "any", "user_shared"}
UNSUBSCRIBED = """
    business_connection business_message edited_business_message deleted_business_messages
    guest_message message_reaction message_reaction_count inline_query chosen_inline_result
    shipping_query pre_checkout_query purchased_paid_media poll poll_answer my_chat_member
    chat_member chat_join_request chat_boost removed_chat_boost managed_bot subscription
"""
# Fields whose value a reader of a rich message sees, or can follow.
VISIBLE = {"text", "summary", "credit", "caption", "expression", "alternative_text", "url"}

serials = count()


def sample(annotation, name=""):
    """A value that aiogram takes for this type. Each visible word in it is like `seen7.`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if "RichTextUnion" in str(annotation) and origin is not list:
        annotation, origin = str, None
    if origin is Literal:
        return arguments[0]
    if origin is list:
        return [sample(arguments[0], name)]
    if origin is Annotated or (origin and arguments):
        is_blocks = types.RichBlockParagraph in arguments
        return sample(types.RichBlockParagraph if is_blocks else arguments[0], name)
    if issubclass(annotation, TelegramObject):
        is_rich = annotation.__name__.startswith("Rich")
        return {
            field.alias or key: sample(field.annotation, key)
            for key, field in annotation.model_fields.items()
            if field.is_required()
            or get_origin(field.annotation) is Literal
            or (is_rich and key in VISIBLE)
        }
    word = f"{'seen' if name in VISIBLE else 'other'}{next(serials)}."
    return {str: word, int: 1, float: 1.5, bool: True, datetime: 1}[annotation]


def rich_types(prefix, names):
    classes = (getattr(types, name) for name in types.__all__ if name.startswith(prefix))
    fields = {each: getattr(each, "model_fields", {}).get("type") for each in classes}
    by_name = {field.default: each for each, field in fields.items() if field}
    return [by_name[name] for name in names]


def test_the_lists_above_are_complete():
    kinds = {kind.value for kind in enums.ContentType} - NOT_KINDS
    updates = {kind.value for kind in enums.UpdateType}

    assert kinds == {*CONTENT.split(), *NOTICES}
    assert updates == {*allowed_updates([]), *UNSUBSCRIBED.split()}


@pytest.mark.parametrize("field", CONTENT.split())
async def test_content_is_a_turn_that_is_not_empty(turn_for, field):
    turn = await turn_for({field: sample(types.Message.model_fields[field].annotation)})

    assert turn.text or turn.attachments


def test_no_field_beside_the_content_can_pass_for_a_new_kind():
    kinds = {kind.value for kind in enums.ContentType}
    objects = {
        field.alias or name
        for model in (types.Message, types.ExternalReplyInfo)
        for name, field in model.model_fields.items()
        if name not in kinds and isinstance(sample(field.annotation), dict | list)
    }

    assert objects == AROUND_CONTENT


@pytest.mark.parametrize(
    ("beside", "text"),
    [({}, "[Not shown: smell sample]"), ({"caption": "Try"}, "Try\n\n[Not shown: smell sample]")],
)
async def test_a_new_kind_of_content_is_named(turn_for, beside, text):
    assert (await turn_for({"smell_sample": {"notes": ["tea"]}, **beside})).text == text


@pytest.mark.parametrize("content", [{"text": "hi"}, {"dice": {"emoji": "🎲", "value": 4}}])
async def test_a_new_field_beside_known_content_is_not(turn_for, content):
    assert "Not shown" not in (await turn_for({"sender_mood": {"name": "calm"}, **content})).text


async def test_notices_are_dropped(telegram, chat, start_host, echo, witness, clock):
    fields = sorted(NOTICES)
    notices = [{field: sample(types.Message.model_fields[field].annotation)} for field in fields]

    async with start_host(telegram, [witness], handler=echo):
        # A notice can come as a reply to the message that it is about.
        question = await telegram.say(chat, "hello")
        for notice in [*notices, {"not_invented_yet": {}}]:
            await telegram.post(chat, notice, reply_to=question)
        await clock.until(lambda: len(echo.turns + witness.dropped) == len(fields) + 2, within=5)

    assert [reason for _, reason in witness.dropped] == ["no_content"] * (len(fields) + 1)


async def test_what_was_not_asked_for_is_recorded(telegram, chat, start_host, echo, witness, clock):
    updates = [
        (field, sample(types.Update.model_fields[field].annotation))
        for field in UNSUBSCRIBED.split()
    ]
    updates.append(("callback_query", sample(types.CallbackQuery) | {"inline_message_id": "1"}))
    # They are queued under another program's subscription.
    telegram.updates.delete_webhook({"allowed_updates": [field for field, _ in updates]})
    for field, payload in updates:
        telegram.updates.add(field, payload, lane=chat)

    async with start_host(telegram, [witness], handler=echo):
        # The reaction is changed, and so is two events.
        await clock.until(lambda: len(witness.dropped) == len(updates) + 1, within=5)

    assert {reason for _, reason in witness.dropped} == {"no_content"}


@pytest.mark.parametrize(
    "kind",
    rich_types("RichBlock", enums.RichBlockType) + rich_types("RichText", enums.RichTextType),
    ids=lambda kind: kind.__name__,
)
async def test_a_rich_message_loses_no_word_and_no_file(turn_for, kind):
    node = sample(kind)
    block = node if "Block" in kind.__name__ else {"type": "paragraph", "text": node}

    turn = await turn_for({"rich_message": {"blocks": [block]}})

    assert [word for word in re.findall(r"seen\d+\.", str(node)) if word not in turn.text] == []
    assert len(turn.attachments) == str(node).count("'file_id'")


@pytest.mark.parametrize("kind", enums.MessageEntityType, ids=lambda kind: kind.value)
async def test_no_entity_hides_its_words(turn_for, kind):
    entity = {"type": kind.value, "offset": 4, "length": 3, "url": "https://example.org"}
    entity["user"] = sample(types.User)

    turn = await turn_for({"text": "one two three", "entities": [entity]})

    assert re.findall("one|two|three", turn.text) == ["one", "two", "three"]
