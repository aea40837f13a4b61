"""The manual's code runs, its links lead somewhere, and its generated parts are current."""

import ast
import inspect
import io
import re
import runpy
import sys
import tomllib
import types
from pathlib import Path

import pytest
from aiohttp import web

import msglife_core.testing
from msglife_core import Host
from msglife_core.sdk import Rate
from msglife_core.testing import FakeChat

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Their plugins' tests run these pages' code.
ELSEWHERE = ("postgresql", "web")
RUNNABLE = [p for p in PAGES if "```python" in p.read_text("utf-8") and p.stem not in ELSEWHERE]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


class Model:
    async def stream(self, prompt):
        for word in ("**Some** ", "answer"):
            yield word


@pytest.fixture
async def acme_url():
    async def post(request):
        return web.json_response({"id": "1"})

    runner = web.ServerRunner(web.Server(post))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    await runner.cleanup()


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
async def test_the_code_runs(page, start_host, chat, clock, acme_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("hello\n"))
    Path("msglife.toml").write_text('store = "bot.db"\n[channels.telegram]\nplugin = "console"')
    module = types.ModuleType("manual")
    monkeypatch.setitem(sys.modules, "manual", module)
    names = vars(module)
    names |= {name: getattr(msglife_core.testing, name) for name in msglife_core.testing.__all__}
    names |= {"pytest": pytest, "clock": clock, "Rate": Rate, "Host": Host, "acme_url": acme_url}
    names |= {"llm": Model(), "png": b"picture", "find_order": str.upper, "refund": print}

    for block in blocks(page, "python"):
        before = dict(names)
        code = compile(block, page, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        async with Host("manual.db", {"telegram": FakeChat().account()}) as names["host"]:
            if running := eval(code, names):
                await running
        for name, value in names.items():
            if name == "answer" and value is not before.get(name):
                await check_that_it_answers(value, start_host, chat, clock)
            elif name.startswith("test_") and name not in before and name != "test_kills":
                fixtures = {"start_host": start_host, "chat": FakeChat(clock), "clock": clock}
                await value(*(fixtures[wanted] for wanted in inspect.signature(value).parameters))


async def check_that_it_answers(handler, start_host, chat, clock):
    room = await chat.new_conversation()
    async with start_host(chat, handler=handler) as host:
        await chat.say(room, "hello", files={"notes.txt": b"notes"})
        await clock.until(lambda: chat.texts(room))
        await chat.idle(host)
    assert "went wrong" not in chat.texts(room)[-1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_settings_parse(page):
    for block in blocks(page, "toml"):
        assert tomllib.loads(block)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_generated_parts_are_current():
    for page, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert page.read_text("utf-8") == text, "Run python docs/generate.py"
