"""Fetching what a message links to, without giving the bot's token to a host that it names."""

import re
from collections.abc import AsyncIterator, Callable

from msglife_core.sdk import Context, Json

_ORIGIN = re.compile(r"https?://[^/]*")
_ATTACHMENT = re.compile(r"(/[\w-]+)*/v3/attachments/[\w-]+(/views/\w+)?", re.ASCII)


def ref(url: str, service_url: str) -> Json:
    """How to fetch `url`, from a webhook that was verified for `service_url`."""
    service = _ORIGIN.match(service_url)
    if not (service and url.startswith(f"{service[0]}/")):
        return {"url": url, "access": "public"}
    is_attachment = _ATTACHMENT.fullmatch(url, service.end())
    return {"url": url, "access": "token" if is_attachment else "service"}


def fetch(
    ref: Json, context: Context, with_token: Callable[[str, Context], AsyncIterator[bytes]]
) -> AsyncIterator[bytes]:
    match ref["access"]:
        case "token":
            return with_token(ref["url"], context)
        case "service":
            return context.http.download(ref["url"])
    return context.http.download_public(ref["url"])
