"""Sending one message to many, and watching it go."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any

from fastapi import Depends, Query, Request

import msglife_core as core

from ..problems import blaming, described
from ..routing import OPERATORS, SENDERS, TheHost, router_for
from . import bodies
from .blame import blaming_message
from .given import NewBroadcast
from .paging import Page, Paging
from .shown import Result, Shown

sending_router = router_for(SENDERS, "broadcasts", takes_files=True)
router = router_for(OPERATORS, "broadcasts")

_UNKNOWN = described({404: "The store has no such broadcast."})
_REFUSED = _UNKNOWN | described({409: "It was cancelled, which is final."})


class Broadcast(Shown):
    """How far a broadcast has come. The other five counts add up to `total`."""

    key: str
    state: core.BroadcastState
    """One that has reached everybody is still `running`."""
    created_at: datetime
    total: int
    queued: int
    sent: int
    failed: int
    held: int
    cancelled: int


async def _stored(key: str, host: TheHost) -> core.Broadcast:
    with blaming("key", core.InvalidMessage, status=404):
        return await host.broadcast_named(key)


_Stored = Annotated[core.Broadcast, Depends(_stored)]
_Paging = Annotated[Paging, Query()]


@sending_router.post(
    "/v1/broadcasts",
    status_code=202,
    openapi_extra=bodies.description_of(
        NewBroadcast, key="Names the broadcast. A request with the same key adds who is missing."
    ),
)
async def start_broadcast(request: Request, host: TheHost) -> Broadcast:
    """Store one message for many addresses. If one of them is wrong, nobody is added."""
    key = bodies.key_of(request)
    given, files = await bodies.read(request, NewBroadcast)
    options = given.model_dump(include={"ttl", "send_at", "on_unknown"})
    with blaming_message(given, files, key):
        broadcast = await host.broadcast(given.to, given.message(files), key=key, **options)
    return Broadcast.model_validate(await broadcast.progress())


@router.get("/v1/broadcasts")
async def list_broadcasts(paging: _Paging, host: TheHost) -> Page[Broadcast]:
    """Newest first."""
    found = ((each, each.key) async for each in host.broadcasts(before=paging.cursor))
    return Page[Broadcast].model_validate(await _page_of(found, paging.limit))


# A key may have slashes, so a word after it could be taken for the end of another key.
@router.get("/v1/undelivered-recipients/{key:path}", responses=_UNKNOWN)
async def list_undelivered(stored: _Stored, paging: _Paging) -> Page[Result]:
    """Those of a broadcast's recipients who have failed, are held or were cancelled."""
    found = stored.undelivered_after(paging.cursor)
    return Page[Result].model_validate(await _page_of(found, paging.limit))


@router.post("/v1/broadcasts/{key:path}/pause", responses=_REFUSED)
async def pause_broadcast(stored: _Stored) -> Broadcast:
    """Stop until it is resumed, also across restarts."""
    with blaming("key", core.InvalidMessage, status=409):
        return Broadcast.model_validate(await stored.pause())


@router.post("/v1/broadcasts/{key:path}/resume", responses=_REFUSED)
async def resume_broadcast(stored: _Stored) -> Broadcast:
    """Go on with those who are left."""
    with blaming("key", core.InvalidMessage, status=409):
        return Broadcast.model_validate(await stored.resume())


@router.post("/v1/broadcasts/{key:path}/cancel", responses=_UNKNOWN)
async def cancel_broadcast(stored: _Stored) -> Broadcast:
    """Stop for good. Messages that have begun to go are finished."""
    return Broadcast.model_validate(await stored.cancel())


@router.get("/v1/broadcasts/{key:path}", responses=_UNKNOWN)
async def get_broadcast(stored: _Stored) -> Broadcast:
    """Its progress."""
    return Broadcast.model_validate(await stored.progress())


async def _page_of(found: AsyncIterator[tuple[object, str]], limit: int) -> dict[str, Any]:
    """`found` gives each item with the cursor of those after it."""
    items, last = list[object](), None
    with blaming("cursor", ValueError):
        async for item, cursor in found:
            if len(items) == limit:
                return {"items": items, "next": last}
            items.append(item)
            last = cursor
    return {"items": items, "next": None}
