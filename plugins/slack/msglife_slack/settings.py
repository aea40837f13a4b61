"""What a Slack account can be configured with."""

import re

from attrs import field, frozen
from attrs.validators import ge, gt

from msglife_core.sdk import Secret, http_url

_UNSET = Secret()


def _api_root(url: str) -> str:
    return f"{url.rstrip('/').removesuffix('/api')}/api"


@frozen(kw_only=True)
class Settings:
    """The keys of `[channels.slack]`."""

    token: Secret
    app_token: Secret = _UNSET
    """To receive by Socket Mode."""
    signing_secret: Secret = _UNSET
    """To receive by HTTP."""
    api_url: str = field(default="https://slack.com/api", converter=_api_root, validator=http_url)
    require_mention: bool = True
    """In a channel, handle only what mentions the bot or replies under its post."""
    reply_in_thread: bool = True
    """In a channel, answer a message in a thread under it."""
    thread_direct_messages: bool = False
    """In a DM too, as Slack's view for agents expects."""
    streams: bool = True
    """In a thread, preview with Slack's streams rather than by editing a message."""
    unfurl: bool = False
    """Let Slack fetch links to preview them, which hands a URL to its host without a click."""
    catch_up: int = field(default=25, validator=ge(0))
    """How many recent conversations, and threads, are read first after downtime. 0 reads none."""
    max_attachment_bytes: int = field(default=100_000_000, validator=gt(0))
    lands_within: float = field(default=30, validator=ge(0))
    """Seconds after which a request that got no answer is trusted not to post any more."""
    reconcile_for: float = field(default=30, validator=ge(0))
    """Seconds beyond that for which history is asked again, before `on_unknown` decides."""
    timeout: float = field(default=30, validator=gt(0))

    def __attrs_post_init__(self) -> None:
        token, app_token = self.token.reveal(), self.app_token.reveal()
        if not re.fullmatch(r"[!-~]*", token) or token.startswith("xapp-"):
            raise ValueError("token must be the bot token alone, which starts with xoxb-.")
        if app_token and not re.fullmatch(r"xapp-[!-~]+", app_token):
            raise ValueError("app_token must be an app-level token, which starts with xapp-.")
