"""Keeping a URL that a stranger chose away from the machine's own network."""

import ipaddress
import socket

import aiohttp
from aiohttp.abc import ResolveResult

from .._model.failure import FailureKind, PlatformError, Posted


class PublicResolver(aiohttp.ThreadedResolver):
    """Checks the very addresses that will be connected to, so a name cannot change its answer."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        for entry in found:
            _require_public(entry["host"])
        return found


async def refuse_private_literals(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """An address given in digits never reaches the resolver. This sees each redirect too."""
    host = request.url.raw_host or ""
    if ":" in host or host.replace(".", "").isdigit():
        _require_public(host)
    return await send(request)


def _require_public(address: str) -> None:
    try:
        is_public = ipaddress.ip_address(address).is_global
    except ValueError:
        is_public = False
    if not is_public:
        raise PlatformError(FailureKind.PERMISSION, "not a public address", posted=Posted.NO)
