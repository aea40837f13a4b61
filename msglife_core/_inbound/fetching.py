"""Fetching an inbound attachment, in any process."""

import math
from collections.abc import AsyncIterator
from functools import partial

from .._model.errors import MsglifeError
from .._model.event import Media
from .._model.failure import Failure, PlatformError
from .._model.part import File
from .._model.requests import FetchMedia
from .._outbound.owned import OwnedOutbox
from .._outbound.relay import Relay
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._runtime.slot import Slot
from .._store import blobs, codec
from .._store.store import Store
from .received_file import ReceivedFile


class Fetcher:
    """Only an open channel can fetch an attachment, so any other process gets it by the store."""

    def __init__(
        self,
        channel: Channel,
        context: Context,
        owned: Slot[OwnedOutbox],
        relay: Relay,
        store: Store,
    ) -> None:
        self._channel = channel
        self._context = context
        self._owned = owned
        self._relay = relay
        self._store = store

    def open(self, media: Media) -> ReceivedFile:
        return ReceivedFile(media, partial(self._chunks, media))

    def _chunks(self, media: Media) -> AsyncIterator[bytes]:
        if "fetch_media" not in self._channel.hooks:
            raise MsglifeError(f"Account {self._context.account} cannot fetch attachments.")
        if self._owned.value and self._owned.value.limits.is_open:
            return self._channel.fetch_media(media, self._context)
        return self._through_store(media)

    async def _through_store(self, media: Media) -> AsyncIterator[bytes]:
        response = await self._relay.ask(FetchMedia(media), math.inf)
        if "failure" in response:
            failure = codec.load(response["failure"], Failure)
            raise PlatformError(failure.kind, failure.detail, retry_after=failure.retry_after)
        file = codec.load(response["file"], File)
        try:
            async for chunk in blobs.read(self._store, file):
                yield chunk
        finally:
            self._store.write(partial(blobs.remove, file=file))
