"""An account's settings."""

import math
import re

from attrs import field, frozen

from msglife_core.sdk import Secret, http_url

from .buttons import LONGEST_LABEL


@frozen(kw_only=True)
class Settings:
    """The keys of a WhatsApp account."""

    token: Secret
    phone_number_id: str
    app_secret: Secret = field(factory=Secret)
    """Verifies webhooks, which bring both people's messages and the statuses of the bot's."""
    verify_token: Secret = field(factory=Secret)
    """What was entered beside the callback URL in the App Dashboard."""
    prefer_phone: bool = False
    """Know a person by their phone number where WhatsApp gives it, and not by their user id."""
    order_wait: float = 5
    """The most seconds that a message waits for the one before it to be delivered."""
    status_wait: float = 60
    """The most seconds that a send in doubt waits for its status."""
    typing: bool = True
    """Showing it also marks the person's message as read."""
    unfurl: bool = False
    list_label: str = "Choose"
    """The button that opens a list of choices."""
    messages_per_second: int = 80
    api_url: str = field(default="https://graph.facebook.com/v26.0", validator=http_url)
    timeout: float = 30

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch("[0-9]+", self.phone_number_id):
            raise ValueError(
                "phone_number_id must be the digits that the App Dashboard shows as "
                '"Phone number ID" under WhatsApp > API Setup, and not the phone number.'
            )
        for name in ("token", "app_secret"):
            if not re.fullmatch("[!-~]*", getattr(self, name).reveal()):
                raise ValueError(f"{name} holds a space or another character that Meta never uses.")
        for name in ("order_wait", "status_wait"):
            if not 0 <= getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be a number of seconds, 0 or more.")
        for name in ("timeout", "messages_per_second"):
            if not getattr(self, name) > 0:
                raise ValueError(f"{name} must be a positive number.")
        if not 0 < len(self.list_label.strip()) <= len(self.list_label) <= LONGEST_LABEL:
            raise ValueError(f"list_label must have 1 to {LONGEST_LABEL} characters.")
