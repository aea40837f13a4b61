import jwt
import pytest
from jwt import Key

from msglife_core.sdk import WebhookRequest
from msglife_teams.simulator import APP_ID, TENANT
from msglife_teams.simulator._identity import private_key

OTHER = "99999999-1111-4222-8333-444444444444"


@pytest.fixture
async def activity(teams, chat):
    return (await teams.say(chat, "hello")).wire


@pytest.fixture
def post(teams, host, deliver, activity):
    """Deliver the activity with these claims, and return the status and the explanation."""

    async def post(token=None, **claims):
        token = token or teams.identity.sign(activity["serviceUrl"], **claims)
        response = await deliver(host, teams.webhook(activity, token))
        return response.status, response.body.decode()

    return post


async def test_each_claim_is_checked(teams, post, clock, bot, caplog):
    now = clock.now()
    for claims, advice in [
        ({"aud": OTHER}, "Set app_id"),
        ({"aud": None}, "not one of Microsoft's"),
        ({"iss": "https://api.botframework.co"}, "another issuer"),
        ({"iss": None}, "not one of Microsoft's"),
        ({"exp": now - 301}, "this machine's clock"),
        ({"exp": None}, "this machine's clock"),
        ({"exp": "never"}, "this machine's clock"),
        ({"nbf": now + 400}, "this machine's clock"),
        ({"serviceurl": f"{teams.url}/elsewhere/"}, "serviceUrl is not the one"),
        ({"serviceurl": None}, "serviceUrl is not the one"),
    ]:
        status, why = await post(**claims)
        assert (status, advice in why, advice in caplog.text) == (403, True, True), claims
    assert bot.turns == bot.dropped == teams.requests == []
    assert len(caplog.records) == 5


async def test_what_microsoft_allows_is_taken(activity, post, clock):
    for claims in [
        {"exp": clock.now() - 200},
        {"nbf": clock.now() + 200},
        {"aud": f"api://botid-{APP_ID}"},
        {"serviceurl": activity["serviceUrl"].rstrip("/")},
    ]:
        assert await post(**claims) == (200, "")


async def test_only_microsofts_signature_counts(teams, activity, post, host, deliver):
    true = teams.identity.sign(activity["serviceUrl"])
    claims, header = jwt.decode(true, options={"verify_signature": False}), {"kid": "first"}
    for token in [
        jwt.encode(claims, Key.load(private_key("second"), "RS256"), headers=header),
        jwt.encode(claims, Key.load(private_key("first"), "RS512"), headers=header),
        jwt.encode(claims, Key.load("a guess of thirty-two characters", "HS256"), headers=header),
        jwt.encode(claims, None, "none", header),
        jwt.encode(claims, Key.load(private_key("first"), "RS256")),
        "a.b.c",
        "é\udc80",
        true * 100,
    ]:
        assert (await post(token))[0] == 403
    for body in (b"", b"[]", b"\xff", b"[" * 100_000):
        request = WebhookRequest(body, {"Authorization": f"Bearer {true}"})
        assert (await deliver(host, request)).status == 403


async def test_a_key_must_be_endorsed_for_teams(teams, post):
    teams.identity.endorsements["first"] = ["webchat"]
    assert "not endorsed" in (await post())[1]


async def test_web_chat_is_refused_since_anybody_there_can_claim_any_id(activity, post):
    activity["channelId"] = "webchat"
    assert "another of the Azure Bot's channels" in (await post())[1]


@pytest.mark.parametrize(("others", "status"), [([], 403), ([OTHER], 200), (["*"], 200)])
async def test_another_organisation_must_be_listed(
    teams, activity, start_host, deliver, others, status
):
    activity["channelData"]["tenant"]["id"] = activity["conversation"]["tenantId"] = OTHER
    async with start_host(teams, other_tenants=others, tenant_id=TENANT.upper()) as host:
        response = await deliver(host, teams.webhook(activity))
    assert response.status == status
    assert (OTHER in response.body.decode()) == (status == 403)


async def test_a_service_url_is_no_less_secure_than_the_configured_one(
    teams, activity, start_host, deliver
):
    async with start_host(teams, service_url=teams.url.replace("http", "https")) as host:
        assert b"does not use HTTPS" in (await deliver(host, teams.webhook(activity))).body


async def test_a_new_key_is_fetched_but_not_for_each_unknown_one(teams, post, clock):
    assert (await post())[0] == 200
    for _ in range(3):
        assert (await post(key="second"))[0] == 403
    assert teams.identity.calls["keys"] == 1

    teams.identity.endorsements["second"] = ["msteams"]
    await clock.advance(61)
    assert (await post(key="second"))[0] == 200


async def test_a_withdrawn_key_is_refused_within_a_day(teams, post, clock):
    assert (await post())[0] == 200
    teams.identity.endorsements = {"second": ["msteams"]}
    clock.jump(24 * 3600 + 1)
    assert (await post(key="first"))[0] == 403


async def test_without_the_keys_a_webhook_is_put_off_and_known_keys_still_serve(
    teams, post, clock, caplog
):
    teams.identity.is_down = True
    assert (await post())[0] == 503
    assert "Check openid_url" in caplog.text

    teams.identity.is_down = False
    await clock.advance(6)
    assert (await post())[0] == 200

    teams.identity.is_down = True
    clock.jump(24 * 3600 + 1)
    assert (await post())[0] == 200
    clock.jump(7 * 24 * 3600)
    assert (await post())[0] == 503
