"""Putting the playground together."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import frozen
from fastapi import FastAPI, Request, Response

from .. import server
from ..console import FOLDER, Files
from ..problems import answer_errors
from . import for_bot, for_page
from .bot_process import BotProcess, Link
from .chats import Chats
from .files import Uploads
from .local_only import LocalOnly

_OWN_FOLDER = Path(__file__).with_name("static")


@frozen
class Playground:
    """One that is being served."""

    url: str
    run_bot: Callable[[], Awaitable[int]]
    """Keeps the bot running until it is cancelled. If the bot cannot start, gives its exit code."""


@asynccontextmanager
async def running(command: Sequence[str], handler: str, port: int) -> AsyncIterator[Playground]:
    """Serve the page on loopback. Its chats and its store are gone when the block ends.

    Args:
        command: Starts a process that serves the handler on `bot_host()`.
        handler: What the page calls it.
    """

    async def index(request: Request) -> Response:
        return await own_files.get_response("index.html", request.scope)

    with TemporaryDirectory(prefix="msglife-dev-") as folder:
        chats, uploads, token = Chats(), Uploads(Path(folder)), secrets.token_urlsafe()
        bot, own_files = BotProcess(command, chats), Files(directory=_OWN_FOLDER)
        app = FastAPI(openapi_url=None)
        answer_errors(app)
        app.include_router(for_bot.routes(chats, uploads, bot, token))
        app.include_router(for_page.routes(chats, uploads, bot, handler))
        app.add_route("/", index)
        app.mount("/static", Files(directory=FOLDER))
        app.mount("/playground", own_files)

        async with server.running(LocalOnly(app), f"127.0.0.1:{port}") as url:
            link = Link(f"{folder}/bot.db", url, token)
            app.state.host = link.host(worker=False)
            async with app.state.host:
                yield Playground(url, partial(bot.supervise, link))
