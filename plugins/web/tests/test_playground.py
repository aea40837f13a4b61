"""`msglife dev`, as a real command with a real bot process, in Chromium."""

import base64
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

HERE = Path(__file__).parent
ASSISTANT = HERE / "../../../examples/assistant.py"
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> &amp;'
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PATIENCE = 60


@contextmanager
def dev(folder, *arguments):
    (folder / "temporary").mkdir()
    # The playground must touch neither of these, which are the real bot's.
    theirs = {"MSGLIFE_STORE": str(folder / "real.db"), "MSGLIFE_SUPPORT_PLUGIN": "missing"}
    with subprocess.Popen(
        [sys.executable, "-m", "msglife_core", "dev", "--port", "0", *arguments],
        cwd=folder,
        env=os.environ | theirs | {"TMPDIR": str(folder / "temporary")},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            process.url = re.fullmatch(
                r"The playground is at (http://127.0.0.1:\d+)/\n", process.stderr.readline()
            )[1]
            yield process
        finally:
            process.terminate()
            # The bot shares the pipe, so it ends only once the bot has too.
            process.log = process.communicate(timeout=PATIENCE)[1]
    assert not (folder / "real.db").exists()


@pytest.fixture(scope="module")
def playground(tmp_path_factory):
    folder = tmp_path_factory.mktemp("playground")
    shutil.copy(HERE / "playground_bot.py", folder / "bot.py")
    with dev(folder, "bot:answer") as process:
        process.folder = folder
        yield process
    assert process.returncode == 0
    assert not list((folder / "temporary").iterdir())


@pytest.fixture
async def opened(page, playground):
    await page.goto(playground.url)
    await has_state(page, "Running")
    return page


@pytest.fixture
def client(playground):
    headers = {"Origin": playground.url}
    with httpx.Client(
        base_url=playground.url, headers=headers, trust_env=False, verify=False, timeout=PATIENCE
    ) as client:
        yield client


async def has_state(page, state):
    await expect(page.locator(".state")).to_contain_text(state, timeout=PATIENCE * 1000)


async def say(page, text):
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.keyboard.press("Enter")


async def crash(page):
    """Returns the id of the process that was killed."""
    pid = int((await page.locator(".state span").inner_text()).removeprefix("pid "))
    await page.get_by_role("button", name="Crash the bot").click()
    await expect(page.get_by_text(f"The bot's process {pid} was killed.")).to_be_visible()
    return pid


def answers(page):
    return page.locator("article.bot .text")


@pytest.mark.skipif(not ASSISTANT.exists(), reason="The example is only in msglife's checkout.")
async def test_the_example_assistant_keeps_its_question_through_a_crash(page, tmp_path):
    shutil.copy(ASSISTANT, tmp_path)
    with dev(tmp_path, "assistant:answer", "--interrupt", "/stop") as process:
        await page.goto(process.url)
        await has_state(page, "Running")
        await say(page, "hello there")
        await expect(answers(page)).to_have_text(
            ["You wrote 2 words. Say deploy and I will ask first."]
        )
        await expect(answers(page).locator("strong")).to_have_text("2")
        await say(page, "deploy")
        await expect(page.get_by_role("button", name="Approve")).to_be_visible()

        killed = await crash(page)
        await page.get_by_role("button", name="Approve").click()
        await has_state(page, "Running")

        await expect(answers(page).last).to_have_text("Deployed.")
        await expect(answers(page).nth(1)).to_have_text("Deploy to production? → Approve")
        await expect(answers(page)).to_have_count(3)
        await expect(page.get_by_role("button", name="Approve")).to_have_count(0)
        await expect(page.locator("#trace")).to_contain_text("Ann answered")
        with pytest.raises(ProcessLookupError):
            os.kill(killed, 0)
        # The bot must notice by itself that its playground is gone.
        process.kill()
    assert "Traceback" not in process.log
    await has_state(page, "Offline")


async def test_a_stream_that_is_cut_goes_on_in_place_even_after_a_broken_edit(opened, playground):
    page, source = opened, playground.folder / "bot.py"
    await say(page, "hang")
    draft = page.locator(".draft")
    await expect(draft).to_have_text("The first half")
    message = await page.locator("article", has=draft).get_attribute("data-key")

    sound = source.read_text()
    source.write_text("this is not Python")
    await crash(page)
    await has_state(page, "Stopped")
    source.write_text(sound)
    await page.get_by_role("button", name="Start the bot").click()
    await has_state(page, "Running")

    await expect(page.locator(f'article[data-key="{message}"] .text')).to_have_text(
        "The first half, and the second."
    )
    await expect(draft).to_have_count(0)
    assert not await page.get_by_label("The bot is typing").count()
    await expect(answers(page).filter(has_text="first half")).to_have_count(1)
    await expect(page.locator("#trace")).to_contain_text("Run 1 was cut by a crash")


async def test_several_people_talk_in_a_group_and_in_a_thread(opened):
    page, mention = opened, opened.get_by_label("Start with @bot")
    await page.get_by_role("button", name="Group").click()
    await mention.uncheck()
    await say(page, "Lunch?")
    await expect(page.locator("#trace")).to_contain_text("Ann wrote, dropped as not_addressed")

    await page.get_by_role("button", name="Reply in thread").click()
    await page.get_by_label("Write as").select_option("bob")
    await mention.check()
    await say(page, "menu")
    await page.get_by_label("Write as").select_option("cy")
    await page.get_by_role("button", name="<b>Red</b>").click()
    await expect(answers(page).last).to_have_text("Cy clicked red")
    await mention.uncheck()
    await say(page, "thanks")
    await expect(answers(page).last).to_have_text("Cy said thanks in a thread")
    assert not await page.locator("#messages a").count()

    await page.get_by_role("button", name="Back to the chat").click()
    await expect(page.get_by_role("button", name="5 messages in thread")).to_be_visible()
    await expect(answers(page)).to_have_count(0)


async def test_files_go_both_ways_and_only_pictures_are_shown(opened, client):
    page, script = opened, b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'
    files = [
        {"name": "dot.png", "mimeType": "image/png", "buffer": PIXEL},
        {"name": "<b>图 #1&.svg", "mimeType": "image/svg+xml", "buffer": script},
    ]
    await page.locator("input[type=file]").set_input_files(files)
    await page.get_by_role("button", name="Send").click()

    bot = page.locator("article.bot")
    await expect(bot.get_by_role("img", name="dot.png")).to_have_js_property("naturalWidth", 1)
    served = client.get(await bot.get_by_role("link", name="<b>图 #1&.svg").get_attribute("href"))
    assert served.content == script
    assert served.headers["Content-Type"] == "application/octet-stream"
    assert served.headers["Content-Disposition"].startswith("attachment")


async def test_chat_text_stays_text_and_every_layout_passes_axe(opened):
    page, links = opened, "[a](https://example.org/) [b](javascript:alert(1))"
    await say(page, MARKUP)
    await expect(answers(page).last).to_have_text(f"Ann said {MARKUP}")
    await say(
        page, f"md # Title\n\n> {MARKUP}\n\n```html\n{MARKUP * 5}\n```\n\n{links} {'x' * 300}"
    )
    last = answers(page).last
    await expect(last.locator("pre")).to_have_text(MARKUP * 5)
    await expect(last.locator("a")).to_have_attribute("href", "https://example.org/")
    await expect(page.locator("main b, main img[src=x]")).to_have_count(0)
    await expect(page).to_have_title("msglife playground")

    for width, scheme, pane in (
        (1280, "light", None),
        (360, "dark", None),
        (360, "light", "Trace"),
    ):
        await page.set_viewport_size({"width": width, "height": 740})
        await page.emulate_media(color_scheme=scheme)
        if pane:
            await page.get_by_role("button", name=pane).click()
        assert await page.evaluate("document.documentElement.scrollWidth") <= width
        found = await Axe().run(page)
        assert not found.violations_count, found.generate_report()


@pytest.mark.parametrize(
    ("method", "path", "headers", "status", "field"),
    [
        ("GET", "/", {"Host": "rebound.example"}, 403, "Host"),
        ("GET", "/view?chat=direct", {"Host": "127.0.0.1.example:80"}, 403, "Host"),
        (
            "GET",
            "/view?chat=direct",
            {"Origin": None, "Sec-Fetch-Site": "same-site"},
            403,
            "Origin",
        ),
        ("POST", "/crash", {"Origin": "https://elsewhere.example"}, 403, "Origin"),
        ("POST", "/crash", {"Origin": "http://127.0.0.1:1"}, 403, "Origin"),
        ("POST", "/crash", {"Origin": "null"}, 403, "Origin"),
        ("POST", "/crash", {"Origin": None}, 403, "Origin"),
        ("POST", "/bot/updates?after=0", {}, 401, "Authorization"),
    ],
)
def test_other_sites_are_refused(client, method, path, headers, status, field):
    request = client.build_request(method, path, json={"chat": "direct"})
    for name, value in headers.items():
        del request.headers[name if name in request.headers else "Accept"]
        request.headers.update({name: value} if value else {})
    response = client.send(request)
    assert (response.status_code, response.json()["fields"]) == (status, [field])


@pytest.mark.parametrize(
    ("path", "fields", "status", "field"),
    [
        ("/say", {"text": " "}, 422, "text"),
        ("/say", {"text": "x" * 4097}, 422, "text"),
        ("/say", {"text": "x" * 5_000_000}, 413, "body"),
        ("/say", {"person": "bot"}, 422, "person"),
        ("/say", {"chat": "a:b"}, 422, "chat"),
        ("/say", {"files": ["../bot.db"]}, 404, "files"),
        ("/click", {"id": "0", "value": "red"}, 404, "id"),
    ],
)
def test_bad_input_names_its_field(client, path, fields, status, field):
    response = client.post(path, json={"chat": "direct", "person": "ann", "text": "hi", **fields})
    assert (response.status_code, response.json()["fields"]) == (status, [field])


def test_a_handler_that_cannot_be_loaded_ends_the_command(tmp_path):
    with dev(tmp_path, "missing:answer") as process:
        assert process.wait(PATIENCE) == 2
    assert process.log.startswith("There is no module 'missing'")
