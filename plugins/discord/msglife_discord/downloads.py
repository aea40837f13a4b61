"""Where a received file can be fetched now."""

import math
import re
from urllib.parse import urljoin, urlsplit

from msglife_core.sdk import Json

from . import content
from .client import Client
from .settings import API_URL

_STICKER_HOSTS = {"png": "https://cdn.discordapp.com", "gif": "https://media.discordapp.net"}
_RENEWED_EARLY = 60


async def link_for(ref: Json, client: Client, api_url: str) -> str:
    """An upload's signed link runs out, and reading its message again gives a new one."""
    if sticker := ref.get("sticker"):
        host = _STICKER_HOSTS[sticker.rpartition(".")[2]] if api_url == API_URL else api_url
        return urljoin(host, f"/stickers/{sticker}")
    url: str = ref["url"]
    # A file that came with a command has no message to read again.
    if client.now() < _expiry(url) - _RENEWED_EARLY or "message" not in ref:
        return url
    _, media = content.read(await client.read(ref["message"]))
    fresh = (each.ref.get("url", "") for each in media)
    return next((link for link in fresh if urlsplit(link).path == urlsplit(url).path), url)


def _expiry(url: str) -> float:
    expiry = re.search(r"[?&]ex=([0-9a-f]+)", url)
    return int(expiry[1], 16) if expiry else math.inf
