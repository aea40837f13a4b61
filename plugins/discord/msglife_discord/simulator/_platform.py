"""What the simulated Discord holds, for its routes and for tests."""

from attrs import define

from msglife_core.sdk import Clock, Json
from msglife_core.sdk.simulator.http import HttpSimulator

from ._cdn import Cdn
from ._forms import Files
from ._gateway import Gateway
from ._guild import Channel, Guild
from ._interactions import Interactions
from ._limits import Limits
from ._messages import Messages


@define
class Request:
    """A request as it arrived, and the JSON that answered it if it succeeded."""

    method: str
    route: str
    """As Discord's OpenAPI description spells the path."""
    path: dict[str, str]
    query: dict[str, str]
    form: Json
    files: Files
    media_types: list[str]
    answer: Json = None


class Platform(HttpSimulator):
    """One server, its Gateway, and what the bot has asked of them."""

    def __init__(self, clock: Clock | None = None, *, rate_limits: bool = False) -> None:
        super().__init__(clock)
        self.guild = Guild(self.clock)
        self.gateway = Gateway(self.guild, self.clock, lambda: self.url, self.acknowledged)
        self.cdn = Cdn(self.guild, self.clock, lambda: self.url)
        self.messages = Messages(self.guild, self.gateway, self.cdn, self.chats, self.clock)
        self.interactions = Interactions(
            self.guild, self.gateway, self.messages, self.clock, self.working_in
        )
        self.limits = Limits(self.clock) if rate_limits else None
        self.history_is_down = False
        self.reads_throttled_until = 0.0
        self.block: Json = None
        """The body of the 403 that answers every request: a JSON object, or a page of HTML."""
        self.requests: list[Request] = []

    def create_channel(self, channel: Channel) -> Json:
        described = self.guild.describe_channel(self.guild.add(channel))
        self.gateway.publish("THREAD_CREATE" if channel.parent else "CHANNEL_CREATE", described)
        return described
