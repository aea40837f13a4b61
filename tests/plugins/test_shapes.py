"""A hook of any shape works, or is refused when it loads with the line to write."""

import functools
import textwrap
from contextlib import asynccontextmanager, contextmanager

import pytest

from msglife_core import ConfigError, Host
from msglife_core.sdk import ChannelHooks, Sent, hookimpl


def logged(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


class Sends:
    @hookimpl
    def send(self):
        return Sent("1")


def channel(members, base=Sends):
    names = globals() | {"base": base, "cm": contextmanager, "acm": asynccontextmanager}
    exec(f"class Channel(base):\n{textwrap.indent(members, '    ')}", names)
    return names["Channel"]


async def send_through(plugin, store):
    async with Host(store, {"bot": plugin}) as host:
        return await host.send("bot:room", "hello")


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        ("@hookimpl\nasync def is_echo(self): ...", "write `def is_echo(`, not `async def`"),
        ("@hookimpl\n@logged\nasync def fits(self): ...", "write `def fits(`"),
        ("@hookimpl\nasync def echo_keys(self): yield", "write `def echo_keys(`"),
        ("@hookimpl\ndef fits(self): yield", "write `return`"),
        ("@hookimpl\nasync def send(self): yield", "write `return`"),
        ("@hookimpl\nasync def receive(self): yield", "write `await inbox.accept(events)`"),
        ("@hookimpl\ndef open(self): yield", "write `async def open(`, with a `yield`"),
        ("@hookimpl\n@cm\ndef open(self): yield", "write `async def open(`"),
        ("@hookimpl\nasync def open(self): ...", "with a `yield`"),
        ("@hookimpl\ndef fetch_media(self): yield", "write `async def fetch_media(`"),
        ("@hookimpl\ndef send(self, message): ...", "write `def send(self, call, context)`"),
        ("@hookimpl\ndef send(self, *, message): ...", "cannot be given message"),
        ("@hookimpl\ndef send(self, call, ctx=None): ...", "cannot be given ctx"),
        ("@hookimpl\ndef send(self, call, /): ...", "cannot be given call"),
        ("@hookimpl\ndef send(self, *args): ...", "cannot be given args"),
        ("@hookimpl\ndef send(call, context): ...", "`send` has no self"),
        ("@hookimpl\ndef reacts(self): ...", "did you mean 'react'?"),
        ("@hookimpl(wrapper=True)\ndef send(self): yield", "cannot be a wrapper"),
        ("@hookimpl\ndef profile(self): return {'captions': True}", "`return Profile(...)`"),
        ("@hookimpl\ndef profile(self): return {}", "`return Profile(...)`"),
        ("async def receive(self): ...", "write @hookimpl above `def receive`"),
        ("def send(self): ...", "write @hookimpl above `def send`"),
    ],
)
async def test_a_hook_that_would_not_work_is_refused(msglife_store, members, advice):
    with pytest.raises(ConfigError) as refusal:
        await send_through(channel(members), msglife_store)
    assert advice in str(refusal.value)


@pytest.mark.parametrize(
    "parameters",
    ["self, *, call, context", "self, context=None, call=None", "self, call, context, tries=0"],
)
async def test_parameters_of_any_kind_get_their_arguments(msglife_store, parameters):
    members = f"@hookimpl\ndef send({parameters}): return Sent(context.account + call.body)"
    assert (await send_through(channel(members), msglife_store)).receipt.primary_id == "bothello"


@pytest.mark.parametrize(
    "members",
    [
        "@hookimpl\ndef send(self, **given): return Sent(given['call'].body)",
        "@hookimpl\n@logged\nasync def send(self, call): return Sent(call.body)",
        "@staticmethod\n@hookimpl\ndef send(call): return Sent(call.body)",
        "def send(self): ...\n@hookimpl(specname='send')\ndef post(self): return Sent('hello')",
    ],
)
async def test_an_unusual_send_works(msglife_store, members):
    assert (await send_through(channel(members), msglife_store)).receipt.primary_id == "hello"


@pytest.mark.parametrize(
    "members",
    [
        "@hookimpl\n@acm\nasync def open(self): yield",
        "@hookimpl\ndef echo_keys(self): yield from ()",
        "@hookimpl(optionalhook=True)\ndef hook_of_a_later_core(self): ...",
        "edit = None",
    ],
)
async def test_a_harmless_shape_is_not_refused(msglife_store, members):
    assert (await send_through(channel(members), msglife_store)).status == "sent"


async def test_a_channel_may_inherit_the_specifications(msglife_store):
    plugin = channel("@hookimpl\ndef send(self): return Sent('1')", ChannelHooks)
    assert (await send_through(plugin, msglife_store)).status == "sent"


def test_an_observers_unmarked_hook_is_refused(msglife_store):
    class Observer:
        @hookimpl
        def message_sent(self): ...

        def message_undelivered(self): ...

    with pytest.raises(ConfigError, match="above `def message_undelivered`"):
        Host(msglife_store, observers=[Observer])
