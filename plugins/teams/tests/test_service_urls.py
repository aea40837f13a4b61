import pytest

from msglife_core.testing import serving
from msglife_teams import Settings, service_urls
from msglife_teams.simulator import APP_ID, TENANT
from msglife_teams.verify import Origin


@pytest.fixture
def region_for(teams):
    async def region_for(host, conversation):
        (await host.send(f"bot:{conversation}", "news")).raise_for_status()
        return teams.requests[-1].region

    return region_for


async def test_calls_go_where_verified_webhooks_said_even_after_a_restart(
    teams, start_host, deliver, region_for
):
    east, west, unheard = [await teams.new_group() for _ in range(3)]
    teams.regions |= {east: "apac", west: "amer"}
    async with start_host(teams) as host:
        assert await region_for(host, east) == "teams"
        for chat in (east, west):
            await deliver(host, teams.webhook(teams.activity("installationUpdate", chat)))
        forged = teams.activity("message", east, serviceUrl=f"{teams.url}/forged/")
        await deliver(host, teams.webhook(forged, teams.identity.sign(teams.service_url(east))))

    async with start_host(teams) as host:
        regions = [await region_for(host, chat) for chat in (east, west, unheard)]
    assert regions == ["apac", "amer", "amer"]


async def test_the_owner_learns_what_another_process_was_told(
    teams, chat, start_host, deliver, region_for, clock
):
    async def think(turn):
        await clock.until(lambda: teams.typed_in, within=0)
        return "done"

    teams.regions[chat] = "apac"
    async with start_host(teams) as owner, serving(owner, think), start_host(teams) as web:
        await deliver(web, teams.webhook_for(await teams.say(chat, "hello")))
        await clock.until(lambda: teams.chats.texts(chat), within=0)
        await region_for(owner, chat)
    assert {request.region for request in teams.requests} == {"apac"}


def test_the_state_does_not_grow_and_gives_no_chat_another_tenants_url():
    settings = Settings(app_id=APP_ID, client_secret=None, tenant_id=TENANT, other_tenants=("*",))
    state, chats = {}, [f"a:{number}" for number in range(5000)]
    for chat in chats:
        state |= service_urls.to_remember(chat, Origin(f"url of {chat}", chat), settings)

    assert len(state) <= service_urls.SLOTS
    for chat in chats:
        assert service_urls.find(chat, state, settings) in (f"url of {chat}", settings.service_url)
