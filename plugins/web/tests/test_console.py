"""The console in Chromium, with a real store behind it."""

import os
import re
from datetime import UTC, datetime, timedelta, timezone
from urllib.parse import quote

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from msglife_core.testing import Fault
from msglife_web import create_app, limits, listening

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b> `x` &amp;'
PAGES = {
    "": "Accounts",
    "attention": "Held sends",
    "messages": "#1",
    "messages/1": "History",
    "events": "#1",
    "events/1": "History",
    "trace": "Turn 1",
    "broadcasts": "1 recipient",
    f"broadcasts/{quote(MARKUP, safe='')}": "Undelivered",
}


async def sign_in(page, token):
    await page.get_by_label("Token").fill(token)
    await page.keyboard.press("Enter")


@pytest.fixture
async def console(page, api, tokens):
    """Signs in, and gives a function that opens a page and waits for some words on it."""

    async def visit(path, words):
        await page.goto(f"{api.base_url}/#/{path}")
        await expect(page.get_by_role("main")).to_contain_text(words)

    await page.goto(str(api.base_url))
    await sign_in(page, tokens["token"])
    await expect(page.get_by_role("heading", name="Accounts")).to_be_visible()
    return visit


async def press(page, button, confirmation=None):
    await page.get_by_role("main").get_by_role("button", name=button, exact=True).click()
    await page.get_by_role("dialog").get_by_role("button", name=confirmation or button).click()


async def test_only_the_operators_token_signs_in_and_the_browser_does_not_keep_it(
    page, api, tokens
):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    await page.goto(str(api.base_url))

    await sign_in(page, "wrong")
    await expect(page.get_by_role("alert")).to_contain_text("not the token")
    await sign_in(page, tokens["send_token"])
    await expect(page.get_by_role("alert")).to_contain_text("cannot operate")
    await sign_in(page, tokens["token"])
    await expect(page.get_by_role("row", name="bot")).to_contain_text("ready")

    kept = await page.context.storage_state()
    assert not kept["cookies"]
    assert tokens["token"] not in str(kept) + str(urls)
    assert all(url.startswith(f"{api.base_url}/") for url in urls)

    await page.get_by_role("button", name="Sign out").click()
    await page.reload()
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


async def test_a_session_that_has_expired_leads_back_to_the_sign_in(console, page, monkeypatch):
    monkeypatch.setattr(limits, "SESSION_SECONDS", -1)

    await console("messages", "Your session has ended")


async def test_another_site_gains_nothing_from_a_signed_in_browser(console, page, api, host, chat):
    async def other_site(route):
        await route.fulfill(content_type="text/html", body="<p>Another site</p>")

    other = await page.context.new_page()
    await other.route("http://localhost/", other_site)
    await other.goto("http://localhost/")
    await page.context.grant_permissions(["local-network-access"])
    async with other.expect_response(re.compile("/v1/messages")) as answered:
        await other.evaluate(
            """url => fetch(url, {method: "POST", mode: "no-cors", credentials: "include",
                                  body: '{"to": "bot:room", "text": "forged"}'}).catch(() => {})""",
            f"{api.base_url}/v1/messages",
        )

    assert (await answered.value).status == 401
    assert not chat.texts()


async def test_a_held_send_that_did_not_arrive_is_sent(console, page, hold, chat, clock):
    await hold("Your table is booked.")
    await console("attention", "Your table is booked.")

    await press(page, "It did not", "Send it")

    await expect(page.get_by_text("Nothing needs you")).to_be_visible()
    await clock.until(lambda: chat.texts() == ["Your table is booked."], within=5)


async def test_a_held_send_that_arrived_is_resolved_by_keyboard(console, page, hold, host, chat):
    async def tab_to(name):
        for _ in range(20):
            await page.keyboard.press("Tab")
            if (await page.locator(":focus").all_inner_texts() or [""])[0].startswith(name):
                return await page.keyboard.press("Enter")
        pytest.fail(f"Tab does not reach {name}.")

    id = await hold("Your table is booked.", arrives=True)
    await page.reload()
    await tab_to("Attention")
    await expect(page.get_by_role("heading", name="Held sends")).to_be_visible()
    await tab_to("It arrived")
    await tab_to("It arrived")

    await expect(page.get_by_text("Nothing needs you")).to_be_visible()
    await expect(page.get_by_role("main")).to_be_focused()
    assert (await host.result(id)).status == "sent"
    assert chat.texts() == ["Your table is booked."]


async def test_going_back_from_a_question_changes_nothing(console, page, hold, host):
    id = await hold("Your table is booked.")
    await console(f"messages/{id}", "may or may not have arrived")

    await press(page, "Cancel", "Go back")
    assert (await host.operator.outbox.show(id)).state == "held"

    await press(page, "Cancel", "Cancel the message")
    await expect(page.locator(".facts")).to_contain_text("abandoned")


async def test_a_dead_letter_is_retried(console, page, dead_letter, chat, clock):
    await dead_letter("Where is my order?")
    await console("attention", "no model for Where is my order?")

    await expect(page.get_by_role("button", name="Repeat the step")).to_have_count(0)
    await press(page, "Retry")

    await expect(page.get_by_text("Nothing needs you")).to_be_visible()
    await clock.until(lambda: "You said Where is my order?" in chat.texts(), within=5)


async def test_a_broadcast_s_failures_do_not_bury_another(console, page, host, chat):
    chat.faults.inject(Fault.PERMISSION, times=31)
    await host.send("bot:room", "Your table is booked.")
    await host.broadcast([f"bot:reader-{n}" for n in range(30)], "Sale", key="sale")
    await chat.idle(host)

    await console("attention", "Sale")

    cases = page.get_by_role("region", name="Failed sends").get_by_role("listitem")
    await expect(cases).to_have_count(20)
    await expect(cases.first).to_contain_text("Your table is booked.")


async def test_a_step_in_doubt_is_repeated_on_request(console, page, bot, dead_letter, chat, clock):
    async def refund():
        if bot.is_broken:
            raise TimeoutError
        return "Refunded."

    bot.answer = lambda turn: turn.step("refund", refund, repeat=False)
    await console(f"events/{await dead_letter('Refund me')}", "may have taken effect")

    await press(page, "Repeat the step")

    await clock.until(lambda: "Refunded." in chat.texts(), within=0)


async def test_a_failed_reply_is_traced_by_address_and_time(console, page, host, chat, clock):
    chat.faults.inject(Fault.PERMISSION)
    await chat.say("room", "Where is my order?")
    await chat.idle(host)
    then = datetime.fromtimestamp(clock.now(), timezone(timedelta(hours=9)))
    clock.jump(3600)
    for number in range(30):
        await host.send("bot:room", f"Later {number}")
    await console("trace", "Later 29")
    await expect(page.get_by_text("Where is my order?")).to_have_count(0)

    await page.keyboard.press("/")
    await page.keyboard.type("bot:room")
    await page.get_by_label("Around this time").fill(f"{then:%Y-%m-%dT%H:%M}")
    await page.get_by_role("button", name="Find").click()

    turn = page.get_by_role("region", name="Turn 1")
    await expect(turn).to_be_in_viewport()
    await expect(turn).to_contain_text(
        re.compile("undelivered.*Where is my order.*You said Where is.*permission", re.S)
    )
    assert f"{then.astimezone(UTC):%Y-%m-%dT%H}" in page.url
    await turn.get_by_role("link", name="Message 1").click()
    await press(page, "Retry")
    await clock.until(lambda: chat.texts()[-1] == "You said Where is my order?", within=5)

    await console("messages", "Later 29")
    await page.get_by_label("Until").fill(f"{then + timedelta(minutes=5):%Y-%m-%dT%H:%M}")
    await page.get_by_role("button", name="Filter").click()
    await expect(page.locator("tbody tr")).to_have_text([re.compile("Where is my order")])


async def test_a_key_finds_its_conversation_and_a_wrong_one_is_explained(console, page, host):
    await host.send("bot:room", "Invoice 7 is due.", key="invoice-7")
    await host.send("bot:other", "Something else")
    for number in range(20):
        await host.send("bot:room", f"Later {number}")

    await console("trace?key=invoice-8", "no message with the key")
    await page.get_by_label("Key of a message").fill("invoice-7")
    await page.keyboard.press("Enter")

    await expect(page.get_by_text("Invoice 7 is due.")).to_be_in_viewport()
    await expect(page.get_by_text("Something else")).to_have_count(0)

    await page.get_by_role("link", name="Clear").click()
    await expect(page.get_by_text("Something else")).to_be_visible()
    await expect(page.get_by_label("Key of a message")).to_be_empty()


async def test_a_trace_says_when_nothing_happened_at_the_time(console, page, host, clock):
    await host.send("bot:room", "Backup done")
    at = "trace?around={:%Y-%m-%dT%H:%M:%SZ}".format
    now = datetime.fromtimestamp(clock.now(), UTC)

    await console(at(now - timedelta(hours=3)), "This is the nearest, 3 h away.")
    await console(at(now), "Backup done")
    await expect(page.get_by_text("the nearest")).to_have_count(0)


async def test_a_list_updates_itself_and_leaves_what_is_being_typed(console, page, host):
    await console("messages", "Nothing has been sent yet")
    await page.get_by_label("Key").fill("half typ")

    await host.send("bot:room", "Backup done")

    await expect(page.get_by_role("row", name="Backup done")).to_contain_text("sent")
    await expect(page.get_by_label("Key")).to_have_value("half typ")
    await expect(page.get_by_label("Key")).to_be_focused()


async def test_a_broadcast_shows_its_progress_as_it_is_resumed(console, page, host, chat):
    sale = await host.broadcast(["bot:a"], "Sale", key="sales/12")
    await sale.wait()
    await sale.pause()
    await host.broadcast(["bot:b", "bot:c"], "Sale", key="sales/12")
    chat.faults.inject(Fault.PERMISSION, conversation="c")
    await console("broadcasts", "2 queued")

    await press(page, "Resume")

    await expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "3")
    await page.get_by_role("link", name="sales/12").click()
    await expect(page.get_by_role("row", name="bot:c")).to_contain_text("refused")


async def test_an_account_is_paused_and_resumed(console, page):
    await press(page, "Pause")
    await expect(page.get_by_role("row", name="bot")).to_contain_text("paused")

    await press(page, "Resume")
    await expect(page.get_by_role("row", name="bot")).to_contain_text("ready")


async def test_among_many_accounts_trouble_comes_first_and_a_name_finds_any(
    console, page, host, chat
):
    for number in range(60):
        await host.add_account(f"shop{number:02}", chat.account())
    chat.faults.inject(Fault.PERMISSION)
    await host.send("shop58:room", "Refused")
    await console("", "61 accounts")

    await expect(page.locator("tbody tr")).to_have_count(50)
    await expect(page.locator("tbody tr").first).to_contain_text("shop58")
    await page.get_by_label("Account", exact=True).fill("shop59")
    await page.keyboard.press("Enter")
    await expect(page.locator("tbody tr")).to_have_text([re.compile("^shop59")])


async def test_several_hosts_are_listed_with_what_each_runs(console, page, api):
    await expect(page.get_by_role("heading", name="Hosts")).to_have_count(0)
    activity = (await api.get("/v1/activity")).json()
    # Hosts in one process share a pid, so the second is put into the server's answer.
    activity["accounts"][0]["hosts"].append({"pid": 7, "machine": "web2", "running": 3})
    await page.route("**/v1/activity", lambda route: route.fulfill(json=activity))
    await page.reload()

    other, owner = (page.get_by_role("row", name=name) for name in ("7@web2", f"{os.getpid()}@"))
    await expect(other.get_by_role("cell")).to_have_text(["7@web2", "No account", "3", "1"])
    await expect(owner.get_by_role("cell").nth(1)).to_have_text("bot")


async def test_a_page_says_that_the_server_is_gone_and_recovers_with_it(page, host, tokens):
    await host.send("bot:room", "Before")
    async with listening(create_app(host, **tokens), "127.0.0.1:0") as url:
        await page.goto(f"{url}/#/messages")
        await sign_in(page, tokens["token"])
        await expect(page.get_by_text("Before")).to_be_visible()

    await expect(page.get_by_role("alert")).to_contain_text("does not answer")
    await expect(page.get_by_text("Before")).to_be_visible()

    await host.send("bot:room", "After")
    async with listening(create_app(host, **tokens), url.removeprefix("http://")):
        await expect(page.get_by_text("After")).to_be_visible()
        await expect(page.get_by_role("alert")).to_have_count(0)


@pytest.fixture
async def something_on_every_page(host, hold, dead_letter):
    await hold(MARKUP + "x" * 500)
    await dead_letter(MARKUP + "\nA line" * 50, sender=MARKUP, files={MARKUP: b"x"})
    await host.broadcast(["bot:other"], "Sale", key=MARKUP)


@pytest.mark.usefixtures("something_on_every_page")
async def test_chat_text_stays_text_on_every_page(console, page):
    for path in PAGES.keys() - {""}:
        await console(path, PAGES[path])
        await expect(page.get_by_role("main")).to_contain_text(MARKUP)
        await expect(page.locator("main img, main b")).to_have_count(0)


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
@pytest.mark.usefixtures("something_on_every_page")
async def test_every_page_fits_and_passes_axe(console, page, width, scheme):
    await page.set_viewport_size({"width": width, "height": 740})
    await page.emulate_media(color_scheme=scheme)

    for path, words in PAGES.items():
        await console(path, words)
        assert await page.evaluate("document.documentElement.scrollWidth") <= width, path
        found = await Axe().run(page)
        assert not found.violations_count, f"{path}: {found.generate_report()}"


async def test_the_chosen_theme_is_kept(console, page):
    await page.get_by_role("button", name="Switch between light and dark").click()
    await page.reload()

    await expect(page.locator("html")).to_have_css("color-scheme", "dark")
