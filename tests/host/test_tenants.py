"""Accounts that one host adds at run time, as another host on the store sees them."""

from importlib.metadata import EntryPoint

import anyio
import pytest
from attrs import frozen

from msglife_core import AddressError, ConfigError, Host, InvalidMessage, Message, Outbox, hookimpl
from msglife_core._plugins import loading
from msglife_core.sdk import Secret, Sent
from msglife_core.testing import FakeChat, serving

POSTED = []


@frozen(kw_only=True)
class Settings:
    token: Secret
    api_key: str
    webhook_secret: Secret = Secret()  # noqa: RUF009
    longest: int = 100
    pin: int = 0
    url: str = ""
    server: str = ""
    command: str = ""
    relays: tuple[str, ...] = ()
    label: str = ""
    mirror: str = ""


@frozen
class Shop:
    settings: Settings

    @hookimpl
    def validate(self, part):
        if len(part.text.plain()) > self.settings.longest:
            raise InvalidMessage("It is too long.")

    @hookimpl
    def send(self, call):
        POSTED.append((self.settings.token.reveal(), call.conversation, call.body))
        return Sent(str(len(POSTED)))


SHOP = {"plugin": "shop", "token": "the-token", "api_key": "the-api-key"}


@pytest.fixture(autouse=True)
def _installed(monkeypatch):
    POSTED.clear()
    shop = EntryPoint("shop", f"{__name__}:Shop", loading.CHANNELS)
    monkeypatch.setitem(loading.installed(loading.CHANNELS), "shop", shop)


@pytest.fixture
async def hosts(msglife_store, clock):
    async with Host(msglife_store, clock=clock) as adder, Host(msglife_store, clock=clock) as other:
        await adder.add_account("acme", SHOP)
        yield adder, other


async def test_an_outbox_sends_through_the_process_that_has_the_credentials(msglife_store):
    async with Host(msglife_store) as adder:
        await adder.add_account("acme", SHOP)

        def send():
            with Outbox(msglife_store) as outbox:
                return outbox.send("acme:ann", "Hello")

        assert (await anyio.to_thread.run_sync(send)).status == "sent"
    assert POSTED == [("the-token", "ann", "Hello")]


async def test_a_worker_never_takes_it_even_with_its_token_at_hand(hosts, clock, monkeypatch):
    adder, other = hosts
    monkeypatch.setenv("MSGLIFE_ACME_TOKEN", "another-token")
    await other.enqueue("acme:ann", "First")
    await clock.until(lambda: POSTED, within=5)
    await adder.__aexit__()

    result = await clock.run(other.send("acme:ann", "Second", timeout=60), within=120)

    assert (result.status, POSTED) == ("queued", [("the-token", "ann", "First")])
    [status] = await other.operator.status()
    [finding] = status.findings
    assert (status.state, finding.remedy) == ("stopped", "Start the program that adds it.")
    await adder.__aenter__()
    await clock.until(lambda: len(POSTED) == 2, within=5)


async def test_new_settings_and_removal_reach_a_host_that_lives_on(hosts, clock):
    adder, other = hosts
    await other.send("acme:ann", "Long enough", dry_run=True)

    await adder.add_account("acme", SHOP | {"longest": 5})
    await clock.run(clock.sleep(5), within=6)
    with pytest.raises(InvalidMessage, match="too long"):
        await other.enqueue("acme:ann", "Long enough")

    await adder.remove_account("acme")
    await clock.run(clock.sleep(5), within=6)
    with pytest.raises(AddressError, match="No account is named 'acme'"):
        await other.enqueue("acme:ann", "Hi")
    assert await other.operator.status() == []


async def test_a_host_can_add_a_tenant_that_it_has_sent_to(hosts, clock):
    adder, other = hosts
    await other.send("acme:ann", "Hi", dry_run=True)
    await adder.remove_account("acme")
    await other.add_account("acme", SHOP | {"token": "its-own"})
    await clock.run(clock.sleep(5), within=6)

    await clock.run(other.send("acme:ann", "Hi"), within=30)
    assert POSTED == [("its-own", "ann", "Hi")]


async def test_sending_to_it_gives_a_host_none_of_its_other_duties(hosts):
    _, other = hosts
    await other.send("acme:ann", "Hi", dry_run=True)
    assert (await other.handle_webhook("acme", b"{}", {})).status == 404
    assert not [found for found in await other.operator.doctor() if found.subject == "acme"]


async def test_no_credential_is_stored_however_it_is_declared(tmp_path):
    settings = SHOP | {
        "webhook_secret": "hidden-1",
        "pin": 918273645,
        "url": "https://user:hidden-2@127.0.0.1/hooks/hidden-3?sig=hidden-4#hidden-5",
        "server": "user:hidden-6@127.0.0.1",
        "command": "login -p hidden-7",
        "relays": "wss://127.0.0.1/hidden-8, wss://127.0.0.1?t=hidden-9",
        "label": "for the-token",
        "mirror": "http://[hidden-11",
        "proxy": "http://user:hidden-10@127.0.0.1:1",
    }
    store = tmp_path / "bot.db"
    async with Host(store) as adder, Host(store) as other:
        await adder.add_account("acme", settings)
        assert (await other.send("acme:ann", Message("Hello"))).status == "sent"

    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b'"url": "https://127.0.0.1"' in stored
    for secret in (b"hidden-", b"the-token", b"the-api-key", b"918273645"):
        assert secret not in stored


async def test_one_with_a_channel_object_is_listed_and_says_why_it_cannot_be_used(hosts, chat):
    adder, other = hosts
    await adder.add_account("local", chat.account())
    assert [status.name for status in await other.operator.status()] == ["acme", "local"]
    with pytest.raises(ConfigError, match="not an installed plugin"):
        await other.enqueue("local:ann", "Hi")


async def test_each_has_its_own_limit_on_handlers(start_host, chat, clock):
    busy, running, release = FakeChat(clock), [], anyio.Event()

    async def handler(turn):
        running.append(turn.text)
        await release.wait()

    async with start_host(chat) as host, serving(host, handler, concurrency=64):
        await host.add_account("busy", busy.account() | {"allow_from": ["*"], "concurrency": 2})
        for _ in range(5):
            await busy.say(await busy.new_conversation(), "busy")
            await chat.say(await chat.new_conversation(), "free")
        await clock.until(lambda: running.count("free") == 5, within=5)
        await clock.run(clock.sleep(30), within=31)
        assert running.count("busy") == 2
        release.set()
        await clock.until(lambda: running.count("busy") == 5, within=5)
