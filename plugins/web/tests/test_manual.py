"""docs/web.md's code and commands work, and it names every metric."""

import re
import shutil
from pathlib import Path

import anyio
import httpx
import pytest

MANUAL = Path(__file__).parent / "../../../docs/web.md"

pytestmark = pytest.mark.skipif(not MANUAL.exists(), reason="The manual is in msglife's checkout.")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL.read_text("utf-8"), re.S | re.M)


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH.")
async def test_the_curl_commands_send(api, chat, tokens, tmp_path, monkeypatch):
    monkeypatch.setenv("MSGLIFE_API_TOKEN", tokens["token"])
    monkeypatch.setenv("no_proxy", "*")
    (tmp_path / "report.pdf").write_bytes(b"%PDF")

    for command in (block for block in blocks("sh") if block.startswith("curl")):
        command = command.replace("127.0.0.1:8080", api.base_url.netloc.decode())
        await anyio.run_process(command.replace("telegram:1001", "bot:room"), cwd=tmp_path)

    assert [(message.text, message.files) for message in chat.messages()] == [
        ("Backup done", []),
        ("The report", [("report.pdf", b"%PDF")]),
    ]


async def test_the_mounted_app_runs(tokens, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MSGLIFE_API_TOKEN", tokens["token"])
    monkeypatch.setenv("MSGLIFE_STORE", "bot.db")
    [code], names = blocks("python"), {}
    exec(code, names)
    app = names["app"]

    async with (
        app.router.lifespan_context(app),
        httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client,
    ):
        assert (await client.get("http://localhost/msglife/healthz")).status_code == 200


async def test_every_metric_is_explained(api):
    names = re.findall(r"^# TYPE msglife_(\w+)", (await api.get("/metrics")).text, re.M)

    assert names
    assert [name for name in names if f"`{name}`" not in MANUAL.read_text("utf-8")] == []
