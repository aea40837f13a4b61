"""The simulator, judged by a client that we did not write, and msglife beside that client."""

import json

import anyio
import pytest
from aiohttp import web

from msglife_core.sdk import Button, EventKind, Message, Poll
from msglife_core.sdk.simulator import Fault
from msglife_telegram.errors import TelegramError
from msglife_telegram.inbound import allowed_updates

aiogram = pytest.importorskip("aiogram", reason="aiogram comes with the `test` extra")

from aiogram import exceptions, types  # noqa: E402
from aiogram.client.session.aiohttp import AiohttpSession  # noqa: E402
from aiogram.client.telegram import TelegramAPIServer  # noqa: E402
from aiogram.webhook.aiohttp_server import SimpleRequestHandler  # noqa: E402

MOVED = {"migrate_to_chat_id": -1009}
KEYBOARD = types.InlineKeyboardMarkup(
    inline_keyboard=[[types.InlineKeyboardButton(text="Yes", callback_data="y", style="success")]]
)


@pytest.fixture
async def bot(telegram):
    session = AiohttpSession(api=TelegramAPIServer.from_base(telegram.url))
    async with aiogram.Bot(telegram.token, session=session) as bot:
        yield bot


def upload(name):
    return types.BufferedInputFile(name.encode(), name)


async def test_aiogram_sends_edits_reacts_and_deletes(telegram, chat, bot):
    topic = await telegram.new_thread(chat)
    question = await telegram.say(chat, "is it on?", thread=topic)

    sent = await bot.send_message(
        chat,
        "😀 bold",
        entities=[types.MessageEntity(type="bold", offset=3, length=4)],
        message_thread_id=int(topic),
        reply_parameters=types.ReplyParameters(message_id=int(question.id), quote="on"),
        disable_notification=True,
        reply_markup=KEYBOARD,
    )

    [seen] = telegram.chats.from_bot(chat)
    assert sent.entities[0].extract_from(sent.text) == "bold"
    assert (seen.thread, seen.reply_to, seen.quote, seen.silent) == (topic, question.id, "on", True)
    assert seen.buttons == [Button("Yes", "y")]
    assert (await sent.edit_text("plain")).text == "plain"
    await sent.react([types.ReactionTypeEmoji(emoji="👍")])
    assert (seen.text, seen.buttons, seen.reactions) == ("plain", [], ["👍"])
    assert await bot.send_chat_action(chat, "typing")
    await sent.delete()
    assert telegram.chats.texts(chat) == []


async def test_aiogram_sends_files_albums_and_polls(telegram, chat, bot):
    for kind in ("photo", "video", "animation", "audio", "voice", "document"):
        sent = await getattr(bot, f"send_{kind}")(chat, upload(kind), caption="look")
        assert (sent.content_type, sent.caption) == (kind, "look")
    assert (await bot.download(sent.document)).read() == b"document"
    assert (await sent.edit_caption(caption="again")).caption == "again"

    album = await bot.send_media_group(chat, [types.InputMediaPhoto(media=upload(n)) for n in "ab"])
    poll = await bot.send_poll(chat, "Tea?", ["yes", "no"], allows_multiple_answers=True)

    assert album[0].media_group_id == album[1].media_group_id is not None
    assert [option.text for option in poll.poll.options] == ["yes", "no"]
    *_, first, second, asked = telegram.chats.from_bot(chat)
    assert first.files + second.files == [("a", b"a"), ("b", b"b")]
    assert asked.poll == Poll("Tea?", ["yes", "no"], multiple=True)


async def test_aiogram_reads_every_kind_of_update(telegram, chat, bot):
    said = await telegram.say(chat, "/start now")
    await telegram.rewrite(said, "later")
    await telegram.upload(chat, "photo", b"pixels", caption="cat", album="7")
    await bot.send_message(chat, "Sure?", reply_markup=KEYBOARD)
    await telegram.click(telegram.chats.from_bot(chat)[0], "Yes")
    new = await telegram.upgrade(await telegram.new_group(supergroup=False))

    command, edit, photo, click, moved, last = await bot.get_updates()

    assert command.message.entities[0].type == "bot_command"
    assert edit.edited_message.text == "later"
    assert (await bot.download(photo.message.photo[-1])).read() == b"pixels"
    assert click.callback_query.data == "y"
    assert await click.callback_query.answer()
    assert moved.message.migrate_to_chat_id == int(new)
    assert await bot.get_updates(offset=last.update_id + 1) == []


async def test_aiogram_recognises_the_errors(telegram, chat, bot):
    for fault, error in {
        Fault.RATE_LIMIT: exceptions.TelegramRetryAfter,
        Fault.AUTH: exceptions.TelegramUnauthorizedError,
        Fault.PERMISSION: exceptions.TelegramForbiddenError,
        Fault.NOT_FOUND: exceptions.TelegramBadRequest,
        Fault.HANG_UP: exceptions.TelegramNetworkError,
    }.items():
        telegram.faults.inject(fault)
        with pytest.raises(error):
            await bot.send_message(chat, "hello")

    group = await telegram.new_group(supergroup=False)
    new = await telegram.upgrade(group)
    with pytest.raises(exceptions.TelegramMigrateToChat) as moved:
        await bot.send_message(group, "hello")
    assert moved.value.migrate_to_chat_id == int(new)

    await bot.set_webhook("https://bot.invalid/hook")
    with pytest.raises(exceptions.TelegramConflictError):
        await bot.get_updates()


async def test_each_error_that_aiogram_knows_has_a_verdict(bot):
    answers = [
        (400, "Bad Request: new", {}, "invalid_payload", "no"),
        (400, "group chat was upgraded to a supergroup chat", MOVED, "not_found", "no"),
        (401, "Unauthorized", {}, "auth", "no"),
        (403, "Forbidden: new", {}, "permission", "no"),
        (404, "Not Found", {}, "auth", "no"),
        (409, "Conflict: new", {}, "conflict", "no"),
        (413, "Request Entity Too Large", {}, "invalid_payload", "no"),
        (429, "Too Many Requests", {"retry_after": 30}, "rate_limit", "no"),
        (500, "Internal Server Error", {}, "unknown", "maybe"),
        (500, "Internal Server Error: restart", {}, "unknown", "maybe"),
    ]
    method = aiogram.methods.SendMessage(chat_id=1, text="hello")
    covered = {exceptions.TelegramAPIError, exceptions.TelegramNetworkError}

    for code, description, parameters, *verdict in answers:
        answer = {"error_code": code, "description": description, "parameters": parameters}
        with pytest.raises(exceptions.TelegramAPIError) as theirs:
            bot.session.check_response(bot, method, code, json.dumps({"ok": False, **answer}))
        covered.add(theirs.type)
        ours = TelegramError(answer).failure
        assert [ours.kind, ours.posted] == verdict

    classes = (each for each in vars(exceptions).values() if isinstance(each, type))
    assert covered == {each for each in classes if issubclass(each, exceptions.TelegramAPIError)}


async def test_aiogram_answers_a_channels_direct_messages(telegram, bot):
    inbox = await telegram.new_direct_messages(2002)
    await telegram.post(inbox, "open today?", thread="2002")

    [update] = await bot.get_updates()
    with pytest.raises(exceptions.TelegramBadRequest, match="topic must be specified"):
        await bot.send_message(inbox, "yes")
    topic = update.message.direct_messages_topic.topic_id
    sent = await bot.send_message(inbox, "yes", direct_messages_topic_id=topic)

    assert sent.chat.is_direct_messages
    assert sent.direct_messages_topic.user.id == update.message.from_user.id == 2002


async def test_an_aiogram_webhook_is_delivered_to(telegram, chat, bot):
    dispatcher, app, answered = aiogram.Dispatcher(), web.Application(), anyio.Event()

    @dispatcher.message()
    async def shout(message):
        await message.answer(message.text.upper())
        answered.set()

    SimpleRequestHandler(dispatcher, bot, False, secret_token="s3cret").register(app, "/hook")
    runner = web.AppRunner(app)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{runner.addresses[0][1]}/hook"
        await bot.set_webhook(url, secret_token="s3cret")
        await telegram.say(chat, "hello")
        await answered.wait()
        assert (await bot.get_webhook_info()).url == url
    finally:
        await runner.cleanup()

    assert telegram.chats.texts(chat) == ["HELLO"]


async def test_an_aiogram_bot_keeps_its_updates_and_keyboards(telegram, chat, bot, start_host):
    await telegram.say(chat, "for aiogram")
    native = {"reply_markup": KEYBOARD}

    async with start_host(telegram) as host:
        await host.send(f"bot:{chat}", Message("Sure?", native=native))
        await telegram.click(telegram.chats.from_bot(chat)[0], "Yes")

    assert {method for method, _ in telegram.calls} == {"getMe", "sendMessage"}
    said, clicked = await bot.get_updates()
    assert said.message.text == "for aiogram"
    assert clicked.callback_query.message.reply_markup.model_dump() == KEYBOARD.model_dump()


async def test_aiogram_drafts_registers_and_whispers(telegram, chat, bot, clock):
    group = await telegram.new_group()
    assert await bot.send_message_draft(int(chat), draft_id=7, text="so far", can_stop=True)
    assert telegram.draft_in(chat) == "so far"
    await clock.advance(31)
    assert telegram.draft_in(chat) is None
    with pytest.raises(exceptions.TelegramBadRequest):
        await bot.send_message_draft(int(group), draft_id=7, text="so far")

    await bot.set_my_commands([types.BotCommand(command="stop", description="Stop")])
    only_one = types.EphemeralMessageParameters(receiver_user_id=1001)
    sent = await bot.send_message(group, "psst", ephemeral_message_parameters=only_one)
    assert (sent.message_id, bool(sent.ephemeral_message_id)) == (0, True)
    assert (telegram.menu, telegram.chats.from_bot(group)[0].only_for) == ({"stop": "Stop"}, "1001")


async def test_aiogram_reads_reactions_membership_and_stops(telegram, chat, bot):
    wanted = allowed_updates(list(EventKind))
    assert set(wanted) == types.Update.model_fields.keys() - {"update_id"}
    await bot.get_updates(allowed_updates=wanted)
    await bot.send_message_draft(int(chat), draft_id=7, text="so far", can_stop=True)
    await telegram.press_stop(chat)
    await telegram.leave_reaction(await telegram.say(chat, "hello"), "👍")
    await telegram.change_membership(chat, remove=True)

    stop, _, reaction, block = await bot.get_updates(offset=1)
    assert stop.stopped_message_generation.draft_id == 7
    assert reaction.message_reaction.new_reaction[0].emoji == "👍"
    assert isinstance(block.my_chat_member.new_chat_member, types.ChatMemberBanned)


async def test_the_channel_asks_only_what_aiogram_knows(telegram, chat, start_host, clock):
    async def answer(turn):
        await turn.toast("Saved")
        await turn.status("Thinking")
        await clock.sleep(2)
        return Message("Done", mentions=[turn.sender], buttons=["Again"])

    async with start_host(telegram, handler=answer, serve={"commands": {"go": "Go"}}):
        await telegram.use_command(group := await telegram.new_group(), "go", private=True)
        await telegram.say(chat, "hello")
        await clock.until(
            lambda: telegram.chats.texts(chat) and telegram.chats.texts(group), within=9
        )
        await telegram.click(telegram.chats.from_bot(chat)[0], "Again")
        await clock.until(lambda: telegram.toasts, within=5)
    for method in ("sendMessageDraft", "sendMessage", "setMyCommands", "answerCallbackQuery"):
        model = getattr(aiogram.methods, method[0].upper() + method[1:])
        assert telegram.called(method)
        assert not any(model(**params).model_extra for params in telegram.called(method))
