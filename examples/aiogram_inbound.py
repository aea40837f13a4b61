"""An aiogram bot that loses no update in a crash. msglife receives, and the handlers stay.

MSGLIFE_TELEGRAM_TOKEN=... python examples/aiogram_inbound.py
"""

import asyncio
import os

from aiogram import Bot, Dispatcher, F, types
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.exceptions import TelegramBadRequest
from aiogram.filters import Command
from aiogram.methods import AnswerCallbackQuery, TelegramMethod

from msglife_core import Host, Turn

API_URL = os.environ.get("MSGLIFE_TELEGRAM_API_URL", "https://api.telegram.org")
session = AiohttpSession(api=TelegramAPIServer.from_base(API_URL))
bot = Bot(os.environ["MSGLIFE_TELEGRAM_TOKEN"], session)
dispatcher = Dispatcher()


@dispatcher.message(Command("report"))
async def on_report(message: types.Message) -> None:
    await message.answer("Working on it.")
    await asyncio.sleep(2)
    thanks = types.InlineKeyboardButton(text="Thanks", callback_data="thanks")
    keyboard = types.InlineKeyboardMarkup(inline_keyboard=[[thanks]])
    await message.answer("All is well.", reply_markup=keyboard)


@dispatcher.callback_query(F.data == "thanks")
async def on_thanks(click: types.CallbackQuery) -> None:
    await click.answer()
    await bot.send_message(click.from_user.id, "You are welcome.")


@dispatcher.message_reaction()
async def on_reaction(reaction: types.MessageReactionUpdated, turn: Turn) -> None:
    # A handler may ask for the turn. A rerun does not repeat what it sends through that.
    await turn.send("Noted.", key="noted")


# What follows takes the place of `dispatcher.start_polling(bot)`.


@session.middleware
async def forgive_late_answers(make_request, bot, method):
    """A click that waited or is rerun is too old to answer, which must not fail its handler."""
    try:
        return await make_request(bot, method)
    except TelegramBadRequest:
        if not isinstance(method, AnswerCallbackQuery):
            raise
        return False


async def feed(turn: Turn) -> None:
    for event in turn.events:
        # One update can be several events, as when a person changes their reaction.
        if event.raw["update_id"] != turn.state.get("update_id"):
            turn.state["update_id"] = event.raw["update_id"]
            answer = await dispatcher.feed_raw_update(bot, event.raw, turn=turn)
            if isinstance(answer, TelegramMethod):
                await bot(answer)


async def main() -> None:
    async with bot.context(), Host.from_config() as host:
        await dispatcher.emit_startup(bot=bot)
        try:
            await host.serve(feed, events=["reaction", "membership", "other"], failure_notice="")
        finally:
            await dispatcher.emit_shutdown(bot=bot)


if __name__ == "__main__":
    asyncio.run(main())
