"""Answering a platform's web requests, for our own listener and for any web framework."""

from collections.abc import Mapping

import anyio

from .._model.log import log
from .._model.webhook import MAX_WEBHOOK_BYTES, MediaResponse, WebhookRequest, WebhookResponse
from .._store import blobs
from .supervisor import Supervisor

# No platform waits this long, and a late ack policy might wait for ever.
_LONGEST_ANSWER = 120


async def handle_webhook(
    supervisor: Supervisor, body: bytes, headers: Mapping[str, str]
) -> WebhookResponse:
    account = supervisor.account
    if len(body) > MAX_WEBHOOK_BYTES:
        return WebhookResponse(413)
    try:
        with anyio.fail_after(_LONGEST_ANSWER):
            request = WebhookRequest(body, headers)
            return await account.channel.handle_webhook(
                request, supervisor.intake, supervisor.context
            )
    except Exception as error:
        log.warning("A webhook of account %s was refused: %s", account.name, account.explain(error))
        return WebhookResponse(503)


async def open_media(supervisor: Supervisor, token: str, is_head: bool) -> MediaResponse | None:
    services, account = supervisor.outlet.services, supervisor.account.name
    if not token.isascii() or not token.isprintable():
        return None
    now = services.clock.now()
    file = await services.database.read(lambda tx: blobs.find_link(tx, token, account, now))
    if not file or not (
        is_head or await services.database.write(lambda tx: blobs.use_link(tx, token))
    ):
        return None
    headers = {
        "Content-Type": file.media_type,
        "Content-Length": str(file.size),
        "Cache-Control": "no-store",
        # The file may be anything, and is served from the user's own domain.
        "Content-Security-Policy": "sandbox",
        "X-Content-Type-Options": "nosniff",
    }
    return MediaResponse(headers, blobs.read(services.database, file))
