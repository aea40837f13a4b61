import logging
import re

import pytest

from msglife_core import ConfigError, Host
from msglife_web import create_app

HELLO = {"to": "bot:room", "text": "hello"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def open_to(api, headers):
    """The routes of the description that these headers get past the guard of."""
    found = set()
    for template, methods in (await api.get("/openapi.json")).json()["paths"].items():
        for method in methods:
            path = re.sub(r"\{\w+\}", "1", template)
            answer = await api.request(method, path, headers=headers, content="{")
            if answer.status_code not in (401, 403):
                found.add(f"{method.upper()} {template}")
    return found


@pytest.mark.parametrize(
    "given", ["", "Bearer", "Bearer wrong", "Basic b3A6b3A=", b"Bearer \xff.."]
)
async def test_without_the_token_only_health_is_open(api, given):
    assert await open_to(api, {"Authorization": given}) == {"GET /healthz"}


async def test_a_send_token_only_sends(api, tokens, chat):
    headers = bearer(tokens["send_token"])

    assert await open_to(api, headers) == {
        "GET /healthz",
        "POST /v1/messages",
        "POST /v1/keys/upsert",
        "POST /v1/broadcasts",
    }
    assert (await api.post("/v1/messages", json=HELLO, headers=headers)).status_code == 200
    assert chat.texts() == ["hello"]


async def test_a_metrics_token_only_reads_metrics(api, tokens):
    assert await open_to(api, bearer(tokens["metrics_token"])) == {"GET /healthz", "GET /metrics"}


async def test_a_token_in_a_url_or_a_cookie_counts_for_nothing(api, tokens):
    token = tokens["token"]
    headers = {"Authorization": "", "Cookie": f"token={token}"}

    assert (await api.get(f"/v1/accounts?token={token}", headers=headers)).status_code == 401


async def test_a_session_cannot_renew_itself_and_ends_with_its_token(api, serve, host, tokens):
    session = bearer((await api.post("/v1/session")).json()["token"])

    assert (await api.get("/v1/messages", headers=session)).status_code == 200
    assert (await api.post("/v1/session", headers=session)).status_code == 403
    async with serve(host, token="another-0123456789abcdef") as changed:
        assert (await changed.get("/v1/messages", headers=session)).status_code == 401


async def test_no_token_is_logged_or_given_back(api, tokens, caplog):
    caplog.set_level(1, "uvicorn")
    caplog.set_level(logging.DEBUG, "msglife")
    nearly = tokens["token"] + "x"

    answers = [
        await api.post("/v1/messages", json=HELLO),
        await api.post("/v1/messages", json=HELLO, headers=bearer(nearly)),
        await api.get("/v1/accounts", headers=bearer(tokens["send_token"])),
    ]

    said = caplog.text + "".join(answer.text + str(answer.headers) for answer in answers)
    assert not any(token in said for token in tokens.values())


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({}, "needs a token in MSGLIFE_API_TOKEN"),
        ({"send_token": "s" * 20}, "needs a token in MSGLIFE_API_TOKEN"),
        ({"token": "short"}, "16 or more"),
        ({"token": "t" * 20, "send_token": "with a space" * 2}, "MSGLIFE_API_SEND_TOKEN must be"),
        ({"token": "t" * 20, "send_token": "t" * 20}, "must differ"),
    ],
)
def test_it_refuses_to_start_without_a_good_token(given, complaint, tmp_path, monkeypatch):
    monkeypatch.delenv("MSGLIFE_API_TOKEN", raising=False)

    with pytest.raises(ConfigError, match=complaint):
        create_app(Host(tmp_path / "bot.db"), **given)
