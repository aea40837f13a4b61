"""An account's settings."""

import hmac
import re

from attrs import field, frozen

from msglife_core.sdk import Secret, http_url

_TOKEN = re.compile(r"[0-9]+:[A-Za-z0-9_-]+")
_WEBHOOK_SECRET = re.compile(r"[A-Za-z0-9_-]{1,256}")
_LONGEST_POLL = 50
CLOUD_API = "https://api.telegram.org"


@frozen(kw_only=True)
class Settings:
    """The keys of a Telegram account, besides those that core reads."""

    token: Secret
    api_url: str = field(default=CLOUD_API, validator=http_url)
    files_dir: str = ""
    """The `--dir` of a self-hosted Bot API server, from which attachments are then read."""
    webhook_secret: Secret = Secret()  # noqa: RUF009 (it is immutable)
    """By default it is derived from the token, so that all processes agree on it."""
    require_mention: bool = True
    """In groups, take only commands, mentions of the bot and replies to it."""
    unfurl: bool = False
    """Let Telegram preview links, for which it fetches them."""
    drafts: bool = True
    """In private chats, preview with Telegram's drafts rather than by editing a message."""
    strict_rate_limits: bool = False
    """Treat every 429 that asks for 8 seconds or less as "maybe posted"."""
    timeout: float = 60
    poll_timeout: int = 25

    def __attrs_post_init__(self) -> None:
        if self.token and not _TOKEN.fullmatch(self.token.reveal()):
            raise ValueError("The token must look like 123456:ABC-def, as @BotFather gives it.")
        if self.webhook_secret and not _WEBHOOK_SECRET.fullmatch(self.webhook_secret.reveal()):
            raise ValueError("webhook_secret takes up to 256 letters, digits, _ and -.")
        if self.files_dir and self.api_url == CLOUD_API:
            raise ValueError("files_dir is for a self-hosted Bot API server, so it needs api_url.")
        if not self.timeout > 0:
            raise ValueError("timeout must be more than 0 seconds.")
        if not 1 <= self.poll_timeout <= _LONGEST_POLL:
            raise ValueError(f"poll_timeout must be from 1 to {_LONGEST_POLL} seconds.")

    @property
    def secret_token(self) -> str:
        """What Telegram shows with each webhook request. Empty if there are no credentials."""
        if self.webhook_secret or not self.token:
            return self.webhook_secret.reveal()
        return hmac.new(self.token.reveal().encode(), b"msglife webhook", "sha256").hexdigest()
