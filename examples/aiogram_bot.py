"""An aiogram bot whose answers are durable. aiogram goes on receiving; msglife only sends.

MSGLIFE_TELEGRAM_TOKEN=... python examples/aiogram_bot.py
"""

import asyncio
import os

from aiogram import Bot, Dispatcher, types

from msglife_core import Host, Message

dispatcher = Dispatcher()
KEYBOARD = types.InlineKeyboardMarkup(
    inline_keyboard=[[types.InlineKeyboardButton(text="Thanks", callback_data="thanks")]]
)


@dispatcher.message()
async def on_message(message: types.Message, host: Host) -> None:
    # In place of: await message.answer("Noted.", reply_markup=KEYBOARD)
    reply = Message("Noted.", native={"reply_markup": KEYBOARD})
    await host.send(f"telegram:{message.chat.id}", reply)


@dispatcher.callback_query()
async def on_click(click: types.CallbackQuery, host: Host) -> None:
    await click.answer()
    await host.send(f"telegram:{click.from_user.id}", "You are welcome.")


async def main(bot: Bot) -> None:
    async with Host.from_config() as host:
        await dispatcher.start_polling(bot, host=host)


if __name__ == "__main__":
    asyncio.run(main(Bot(os.environ["MSGLIFE_TELEGRAM_TOKEN"])))
