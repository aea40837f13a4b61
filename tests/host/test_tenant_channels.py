"""Every installed channel as a tenant. tox's `check` environment has them all."""

from contextlib import AsyncExitStack
from importlib import import_module
from importlib.metadata import entry_points
from typing import get_type_hints

import attrs
import pytest

from msglife_core import Host, Markdown
from msglife_core.sdk import Clock, Secret
from msglife_core.sdk.simulator import Simulator

CHANNELS = {each.name: each for each in entry_points(group="msglife.channels")}
TEXT = Markdown("**Sale** at https://example.org\n\n" + "- one more thing\n" * 400)


@pytest.fixture
async def platform(name):
    """Settings that point at a simulator, and a conversation there."""
    if name == "console":
        yield {"plugin": "console"}, "me"
    elif name == "matrix":
        # Its simulator needs a homeserver, and no call is made here.
        settings = {"token": "syt_matrix_token", "homeserver": "http://127.0.0.1:1"}
        well_formed = "EsSzykH7LCZx7CaecmKDwcmYJRXiYbtu8iQ3t8EznRwKpUY1"
        yield settings | {"recovery_key": well_formed}, "!r:example.org"
    else:
        package = CHANNELS[name].module.partition(".")[0]
        found = vars(import_module(f"{package}.simulator")).items()
        [kind] = (kind for key, kind in found if key.lower() == f"{name}simulator")
        assert issubclass(kind, Simulator)
        async with AsyncExitStack() as stack:
            simulator = await stack.enter_async_context(kind(Clock()).running())
            yield simulator.account(), await simulator.new_conversation()


def secret_settings(name):
    channel = CHANNELS[name].load()
    hints = get_type_hints(channel.__init__)
    fields = attrs.fields(attrs.resolve_types(hints["settings"])) if "settings" in hints else ()
    return [field.alias for field in fields if field.type is Secret]


@pytest.mark.parametrize("name", sorted(CHANNELS))
async def test_another_process_renders_alike_without_its_credentials(name, platform, tmp_path):
    given, conversation = platform
    secrets = {key: given.get(key) or f"{key}_0123456789abcdef" for key in secret_settings(name)}
    proxy = "http://user:proxy-password@127.0.0.1:1"
    settings = given | secrets | {"plugin": name, "proxy": proxy}
    to, store = f"shop:{conversation}", tmp_path / "store" / "bot.db"
    store.parent.mkdir()

    async def render(host):
        await host.send(to, TEXT, dry_run=True)
        async with host.sending(to, dry_run=True) as sending:
            return (await sending.render(TEXT)).parts

    async with Host(store, worker=False) as adder, Host(store) as other:
        await adder.add_account("shop", settings)
        assert await render(other) == await render(adder)
        assert (await other.enqueue(to, "Hello")).status == "queued"
        [status] = await other.operator.status()
        assert (status.name, status.state, status.queued) == ("shop", "stopped", 1)

    stored = b"".join(file.read_bytes() for file in store.parent.rglob("*") if file.is_file())
    assert f'"plugin": "{name}"'.encode() in stored
    for secret in (*secrets.values(), "proxy-password"):
        # Its long words too, since a secret with quotes or line breaks would be stored escaped.
        words = [word for word in secret.replace("\\n", " ").split() if len(word) > 40]
        assert not [word for word in (secret, *words) if word.encode() in stored]
