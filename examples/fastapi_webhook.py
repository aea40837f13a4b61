"""A bot whose webhook lives in a FastAPI app.

Set the account's `public_url` to https://YOUR-HOST/webhooks, and then:

    uvicorn --app-dir examples fastapi_webhook:app
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response

from msglife_core import Host, Turn

host = Host.from_config()


async def answer(turn: Turn) -> str:
    return f"You said: {turn.text}"


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with host, asyncio.TaskGroup() as tasks:
        serving = tasks.create_task(host.serve(answer))
        yield
        serving.cancel()


app = FastAPI(lifespan=lifespan)


@app.api_route("/webhooks/{account}", methods=["GET", "POST"])
async def webhook(account: str, request: Request) -> Response:
    body = await request.body()
    reply = await host.handle_webhook(account, body, request.headers, request.query_params)
    return Response(reply.body, reply.status, reply.headers)
