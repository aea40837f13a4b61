"""An account's settings."""

import math
import re

from attrs import field, frozen
from attrs.validators import optional

from msglife_core.sdk import Secret, http_url

from .key import read_key

_SUBSCRIPTION = re.compile(r"projects/[a-z0-9][a-z0-9.:-]*/subscriptions/[A-Za-z][\w.~+%-]*", re.A)
_LONGEST_ACK_DEADLINE = 600
_NUMBER = re.compile("[0-9]+")
_URL = re.compile(r"https?://[A-Za-z0-9.-]+(:[0-9]+)?([/?]\S*)?")


@frozen(kw_only=True)
class Settings:
    """The keys of a Google Chat account."""

    key: Secret
    """The content of a service account's JSON key file."""
    subscription: str = ""
    """The Pub/Sub subscription from which events are pulled."""
    ack_deadline: float = 10
    """The subscription's, in seconds. Pulling resumes after that long, to keep the order."""
    audience: str = ""
    """For webhooks: the project's number or the endpoint's URL, as the app is set up."""
    add_on_project: str = ""
    """The project's number, if the app is built as a Workspace add-on."""
    reply_in_thread: bool = True
    """In a named space, answer a message in a thread under it."""
    api_url: str = field(default="https://chat.googleapis.com", validator=http_url)
    pubsub_url: str = field(default="https://pubsub.googleapis.com", validator=http_url)
    token_url: str | None = field(default=None, validator=optional(http_url))
    """By default, the key's own `token_uri`."""
    certs_url: str | None = field(default=None, validator=optional(http_url))
    """The certificates that sign webhooks. By default, Google's for the kind of `audience`."""
    timeout: float = 30

    def __attrs_post_init__(self) -> None:
        if self.key and not _URL.fullmatch(read_key(self.key).token_url):
            raise ValueError("key has a token_uri that is not a URL.")
        if self.subscription and not _SUBSCRIPTION.fullmatch(self.subscription):
            raise ValueError(
                "subscription must be the full name, projects/PROJECT/subscriptions/NAME."
            )
        if self.add_on_project and not _NUMBER.fullmatch(self.add_on_project):
            raise ValueError("add_on_project must be the project's number, not its id.")
        if self.audience and not (self.has_url_audience or _NUMBER.fullmatch(self.audience)):
            raise ValueError(
                "audience must be the project's number or the endpoint's URL, whichever the "
                "Chat API's configuration page has as its Authentication Audience."
            )
        if self.add_on_project and self.audience and not self.has_url_audience:
            raise ValueError("audience must be the endpoint's URL, since the app is an add-on.")
        if not 0 <= self.ack_deadline <= _LONGEST_ACK_DEADLINE:
            raise ValueError(f"ack_deadline must be from 0 to {_LONGEST_ACK_DEADLINE} seconds.")
        if not 0 < self.timeout < math.inf:
            raise ValueError("timeout must be a positive number of seconds.")

    @property
    def has_url_audience(self) -> bool:
        return bool(_URL.fullmatch(self.audience))
