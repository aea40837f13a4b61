import pytest
from aiohttp import web

from msglife_core import Host, MsglifeError
from msglife_core.sdk import Secret
from msglife_teams.files import Links
from msglife_teams.simulator import TeamsSimulator


class Recording(TeamsSimulator):
    """Any path below /files gives a file, and one attachment redirects to `elsewhere`."""

    elsewhere = ""

    def __init__(self, clock):
        super().__init__(clock)
        self.authorizations = []

    def add_routes(self, router):
        async def give(request):
            self.authorizations.append(request.headers.get("Authorization"))
            return web.Response(body=b"content")

        async def redirect(request):
            raise web.HTTPFound(self.elsewhere)

        router.add_get("/files/{rest:.*}", give)
        router.add_get("/emea/v3/attachments/moved", redirect)
        super().add_routes(router)


@pytest.fixture
def checked_simulator(clock):
    return Recording(clock)


@pytest.fixture
async def other(clock):
    async with Recording(clock).running() as other:
        yield other


@pytest.fixture
def read(teams, chat, hear):
    async def read(url):
        picture = {"contentType": "image/*", "contentUrl": url}
        turn = await hear(teams.activity("message", chat, attachments=[picture]))
        return await turn.attachments[0].read()

    return read


async def test_a_private_host_that_a_message_names_is_not_called(read, other):
    with pytest.raises(MsglifeError):
        await read(f"{other.url}/files/v3/attachments/1/views/original")
    assert not other.authorizations


async def test_the_token_does_not_follow_a_redirect(teams, read, other):
    teams.elsewhere = f"{other.url}/files/1"

    assert await read(f"{teams.url}/emea/v3/attachments/moved") == b"content"
    assert other.authorizations == [None]


async def test_on_the_service_the_token_is_only_for_attachments(teams, read):
    await read(f"{teams.url}/files/members")
    await read(f"{teams.url}/emea/v3/attachments/../../../files/members")
    assert teams.authorizations == [None, None]


async def test_a_files_signed_link_is_not_in_raw(teams, chat, hear):
    (said,) = await teams.send_files(chat, {"a.pdf": b"pages"}, "")
    turn = await hear(said.wire)

    assert await turn.attachments[0].read() == b"pages"
    assert "tempauth" not in str(turn.raw)


async def test_no_credential_of_an_activity_is_stored(teams, chat, hear, msglife_store):
    (said,) = await teams.send_files(chat, {"a.pdf": b"pages"}, "the report")
    action = {"type": "Action.Execute", "verb": "go"}
    invokes = {
        "signin/tokenExchange": {"id": "1", "token": "tempauth"},
        "signin/verifyState": {"state": "tempauth"},
        "composeExtension/query": {"commandId": "find", "state": "tempauth"},
        "fileConsent/invoke": {"uploadInfo": {"uploadUrl": "tempauth"}},
        "adaptiveCard/action": {"action": action, "authentication": {"token": "tempauth"}},
    }
    await hear(said.wire)
    for name, value in invokes.items():
        await hear(teams.activity("invoke", chat, name=name, value=value))

    stored = b"".join(f.read_bytes() for f in msglife_store.parent.iterdir() if f.is_file())
    assert (b"the report" in stored, b"tempauth" in stored) == (True, False)


def test_a_link_from_before_a_new_secret_says_so():
    ref = Links(Secret("old")).ref("https://files.example/a", "https://service.example")
    with pytest.raises(MsglifeError, match="another client_secret"):
        Links(Secret("new")).fetch(ref, None, None)


async def test_a_process_without_the_secret_stores_no_link(
    teams, chat, host, bot, deliver, clock, msglife_store
):
    (said,) = await teams.send_files(chat, {"a.pdf": b"pages"}, "the report")
    account = teams.account() | {"client_secret": ""}
    async with Host(msglife_store, {"bot": account}, worker=False, clock=clock) as web:
        await deliver(web, teams.webhook_for(said))
    await clock.until(lambda: bot.turns, within=5)

    (turn,) = bot.turns
    assert (turn.text, turn.events[0].media[0].ref["link"]) == ("the report", "")
    with pytest.raises(MsglifeError, match="Give every process the same"):
        await turn.attachments[0].read()
