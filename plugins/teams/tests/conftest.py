import pytest
from microsoft_teams.api import MessageActivityInput
from microsoft_teams.cards import ActionSet, Image, RichTextBlock, TextBlock

from msglife_core.sdk import hookimpl
from msglife_core.testing import wait_idle
from msglife_teams.simulator import TeamsSimulator

ELEMENTS = {model.__name__: model for model in (ActionSet, Image, RichTextBlock, TextBlock)}


@pytest.fixture
def checked_simulator(clock):
    """Every message of every test must also satisfy the models of Microsoft's own SDK."""
    teams = TeamsSimulator(clock)
    yield teams
    for request in teams.requests:
        if request.body and request.body["type"] == "message":
            activity = MessageActivityInput.model_validate(request.body)
            for attachment in activity.attachments or ():
                for element in (attachment.content or {}).get("body", ()):
                    assert not ELEMENTS[element["type"]].model_validate(element).model_extra


@pytest.fixture
async def teams(checked_simulator):
    async with checked_simulator.running() as simulator:
        yield simulator


@pytest.fixture
async def chat(teams):
    return await teams.new_direct()


@pytest.fixture
def to(chat):
    return f"bot:{chat}"


class Bot:
    """A handler that answers "re: TEXT", and an observer. It keeps what both are given."""

    def __init__(self):
        self.turns, self.dropped, self.health = [], [], ""

    async def answer(self, turn):
        self.turns.append(turn)
        return f"re: {turn.text}"

    @hookimpl
    def inbound_dropped(self, reason):
        self.dropped.append(reason)

    @hookimpl
    def account_state_changed(self, state, detail):
        self.health = f"{state}: {detail}"


@pytest.fixture
def bot():
    return Bot()


@pytest.fixture
async def host(teams, start_host, bot):
    async with start_host(teams, [bot], handler=bot.answer) as host:
        yield host


@pytest.fixture
def deliver():
    async def deliver(host, request):
        return await host.handle_webhook("bot", request.body, request.headers)

    return deliver


@pytest.fixture
def hear(teams, host, clock, bot, deliver):
    """Deliver an activity, and return its turn, or None if it is dropped."""

    async def hear(activity):
        turns, dropped = len(bot.turns), len(bot.dropped)
        assert (await deliver(host, teams.webhook(activity))).status == 200
        await clock.until(lambda: bot.turns[turns:] or bot.dropped[dropped:], within=5)
        await wait_idle(host, clock)
        return bot.turns[turns] if bot.turns[turns:] else None

    return hear
