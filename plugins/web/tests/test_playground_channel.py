"""The playground's routes for its bot, without a browser or a bot's process."""

import httpx
import pytest
from fastapi import FastAPI

from msglife_web.playground import for_bot
from msglife_web.playground.bot_process import BotProcess
from msglife_web.playground.chats import Chats
from msglife_web.playground.files import Uploads
from msglife_web.problems import answer_errors


@pytest.mark.parametrize("chat", ["direct", "never-used"])
async def test_deleting_a_message_that_is_not_there_is_refused_as_not_found(tmp_path, chat):
    app, chats = FastAPI(), Chats()
    answer_errors(app)
    app.include_router(for_bot.routes(chats, Uploads(tmp_path), BotProcess([], chats), "token"))
    async with httpx.AsyncClient(
        transport=httpx.ASGITransport(app, raise_app_exceptions=False),
        base_url="http://127.0.0.1",
        headers={"Authorization": "Bearer token"},
    ) as client:
        response = await client.post("/bot/delete", json={"chat": chat, "id": "1"})

    assert response.status_code == 404
    assert response.json()["detail"] == f"The chat {chat} has no message '1'."
