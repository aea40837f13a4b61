"""What a Discord account can be configured with."""

import re
from typing import Any

from attrs import Attribute, field, frozen
from attrs.validators import ge, gt, le

from msglife_core.sdk import Secret, http_url

API_URL = "https://discord.com/api/v10"


def _versioned(url: str) -> str:
    url = url.rstrip("/")
    return url if re.search(r"/v\d+$", url) else f"{url.removesuffix('/api')}/api/v10"


@frozen(kw_only=True)
class Settings:
    """The README describes each."""

    token: Secret = field()
    api_url: str = field(default=API_URL, converter=_versioned, validator=http_url)
    gateway: bool = True
    """False never connects, even in a host that serves: another program does the receiving."""
    require_mention: bool = field(default=True)
    """In a server, handle only what mentions the bot or answers it."""
    message_content: bool = False
    """Ask for the privileged intent, without which most text in a server arrives blank."""
    public_commands: tuple[str, ...] = ()
    """The slash commands whose answers the whole channel sees, and not their sender alone."""
    unfurl: bool = False
    """Let Discord preview links. It then fetches any URL that a model writes."""
    max_attachment_bytes: int = field(default=10 * 1024 * 1024, validator=gt(0))
    poll_hours: int = field(default=24, validator=[ge(1), le(768)])
    nonce_window: float = field(default=90, validator=ge(0))
    """Seconds for which Discord is trusted to remember a nonce. It says "a few minutes"."""
    lands_within: float = field(default=120, validator=ge(0))
    """Seconds after which a request that got no answer is trusted not to post any more."""
    reconcile_for: float = field(default=300, validator=ge(0))
    """Seconds beyond that for which history is asked again, before a send is held."""
    timeout: float = field(default=30, validator=gt(0))

    @token.validator
    def _is_bare(self, _: "Attribute[Any]", token: Secret) -> None:
        if not re.fullmatch(r"[!-~]*", token.reveal()):
            raise ValueError('token must be the bot token alone, with no "Bot " and no spaces.')

    @require_mention.validator
    def _can_read_the_rest(self, _: "Attribute[Any]", required: bool) -> None:
        if not required and not self.message_content:
            raise ValueError(
                "require_mention = false needs message_content = true, because Discord "
                "otherwise blanks the messages that do not mention the bot."
            )
