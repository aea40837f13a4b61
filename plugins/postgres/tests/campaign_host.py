"""One host of the campaign, as a program: it serves every account until it is stopped."""

import logging
import os
import secrets
import sys
from contextlib import suppress

import aiohttp
import anyio
from attrs import frozen

from msglife_core import Host
from msglife_core.sdk import (
    AckPolicy,
    Event,
    FailureKind,
    NotSent,
    OnUnknown,
    PlatformError,
    Prepared,
    Profile,
    Sender,
    Sent,
    hookimpl,
)


@frozen
class Settings:
    url: str


class Plain:
    """Its platform can tell nothing of a send in doubt."""

    def __init__(self, settings: Settings):
        self._url = settings.url

    @hookimpl
    def profile(self):
        return Profile(
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
            on_unknown=OnUnknown.RESEND,
            lands_within=0.5,
        )

    @hookimpl
    async def send(self, call, context):
        post = {"chat": call.conversation, "text": call.body, "nonce": call.id}
        return Sent(await self._call(context, "send", **post))

    @hookimpl
    async def receive(self, inbox, context):
        await self._call(context, "hello")
        while True:
            after = context.state.get("cursor", 0)
            said = await self._call(context, "poll", after=after)
            events = [
                Event(id=id, conversation=chat, sender=Sender("ann"), text=text)
                for id, chat, text in said
            ]
            await inbox.accept(events, state={"cursor": after + len(said)} if said else None)

    async def _call(self, context, method, **body):
        url = f"{self._url}/{method}"
        response = await context.http.request("POST", url, json={**body, "pid": os.getpid()})
        if response.status != 200:
            raise PlatformError(FailureKind.TRANSIENT, f"status {response.status}")
        return response.json()


class Idempotent(Plain):
    @hookimpl
    def prepare(self, call):
        return Prepared(nonce=call.id, repeat_safe_for=float("inf"))


class Searchable(Plain):
    @hookimpl
    async def reconcile_unknown_send(self, call, context):
        found = await self._call(context, "find", nonce=call.id)
        return Sent(found) if found else NotSent("it is not in the history")


KINDS = {"plain": Plain, "idempotent": Idempotent, "searchable": Searchable}
ACCOUNTS = [f"{kind}-{number}" for kind in KINDS for number in range(10)]
ONE_ACCOUNT = ACCOUNTS[0]


def accounts_at(platform_url, names=ACCOUNTS):
    return {
        name: {
            "plugin": KINDS[name.partition("-")[0]],
            "url": f"{platform_url}/{name}",
            "allow_from": ["*"],
        }
        for name in names
    }


def two_parts(number):
    """Worded anew each time, so that a turn that is answered twice shows."""
    wording = secrets.token_hex(4)
    return [f"answer {number} as {wording} part {part} of 2 done" for part in (1, 2)]


async def answer(turn):
    return two_parts(turn.text)


async def answer_in_steps(turn):
    """The platform hears of each step as it runs, and of what the turn then made of them."""
    # Release 0.1 runs this file too, and has no steps.
    from msglife_core import StepInDoubt

    async def tell(method, **body):
        url = f"{sys.argv[1]}/{ONE_ACCOUNT}/{method}"
        body |= {"pid": os.getpid(), "turn": turn.events[0].id}
        async with aiohttp.request("POST", url, json=body) as response:
            response.raise_for_status()

    async def step(name):
        await tell("step", name=name)
        await anyio.sleep(0.1)
        return secrets.token_hex(4)

    await tell("plan", plan=await turn.step("plan", step, "plan"))
    with suppress(StepInDoubt):
        await turn.step("pay", step, "pay", repeat=False)
    return two_parts(turn.text)


async def main():
    platform_url, *names = sys.argv[1:]
    async with Host(os.environ["STORE"], accounts_at(platform_url, names or ACCOUNTS)) as host:
        if names == [ONE_ACCOUNT]:
            await host.serve(answer_in_steps, concurrency=2)
        else:
            await host.serve(answer)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(process)d %(message)s")
    anyio.run(main)
