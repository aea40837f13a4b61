"""Putting the routes together as one ASGI app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from msglife_core import Host

from . import monitoring, server
from .api import (
    accounts,
    activity,
    bodies,
    broadcasts,
    inbox,
    keys,
    outbox,
    sending,
    session,
    trace,
)
from .console import add_console
from .problems import answer_errors
from .tokens import Role, Tokens
from .waiting import Waiting

_ROUTERS = (
    sending.router,
    keys.sending_router,
    keys.router,
    broadcasts.sending_router,
    broadcasts.router,
    outbox.router,
    inbox.router,
    trace.router,
    accounts.router,
    activity.router,
    session.router,
    monitoring.health_router,
    monitoring.metrics_router,
)


def create_app(
    host: Host,
    *,
    token: str | None = None,
    send_token: str | None = None,
    metrics_token: str | None = None,
) -> FastAPI:
    """The API and the console, to mount at any path. Run `host` in the same event loop.

    Args:
        token: May do everything. By default `MSGLIFE_API_TOKEN`; there must be one.
        send_token: May only send. By default `MSGLIFE_API_SEND_TOKEN`.
        metrics_token: May only read `/metrics`. By default `MSGLIFE_API_METRICS_TOKEN`.
    """
    app = FastAPI(
        title="msglife",
        summary="Send chat messages that survive a crash, and see what became of them.",
        version=version("msglife-web"),
        # FastAPI's own pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        # A span would name conversations in its URL, and asking whether to make one slows a send.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.host = host
    app.state.waiting = Waiting(host)
    app.state.store_check = monitoring.StoreCheck(host)
    app.state.tokens = Tokens(
        {Role.OPERATOR: token, Role.SENDER: send_token, Role.SCRAPER: metrics_token}
    )
    answer_errors(app)
    for router in _ROUTERS:
        app.include_router(router)
    app.add_middleware(sending.DirectSendMiddleware)
    bodies.describe_in(app)
    add_console(app)
    return app


@asynccontextmanager
async def listening(app: FastAPI, address: str) -> AsyncIterator[str]:
    """Serve what `create_app` made at `HOST:PORT`, for the length of the block. Gives the URL."""
    async with server.running(app, address) as url:
        try:
            yield url
        finally:
            app.state.waiting.end()
