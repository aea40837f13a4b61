"""Honest channels of different shapes pass, and earn what they should."""

import copy
from contextlib import asynccontextmanager

import anyio
import pytest

from msglife_core.sdk import AckPolicy, Capability, MediaMode
from msglife_core.sdk.simulator import Simulator
from msglife_core.testing import ConformanceSuite, FakeChannel, FakeChat, Guarantee


class TestNonceAndHistory(ConformanceSuite):
    guarantee = Guarantee.EXACTLY_ONCE

    @pytest.fixture
    def simulator(self, clock):
        return FakeChat(clock, idempotent_for=180, reconciles=True, drafts=True)


class TestWebhookWithFallbacks(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock):
        degraded = {
            Capability(n) for n in ("poll", "buttons", "native_quote", "reply_to", "silent")
        }
        return FakeChat(
            clock,
            webhook=True,
            without=[*degraded, "thread", "edit", "delete", "react"],
            fallbacks=degraded,
            media_mode=MediaMode.URL_ONLY,
            on_unknown="resend",
            ack_policies=(AckPolicy.AFTER_RECEIVE_RECORD,),
        )


class SendOnly(FakeChannel):
    receive = None


class LaggingView(Simulator):
    """Learns of messages a little late, as a view of a real server does."""

    def __init__(self, server):
        super().__init__(server.clock)
        self.server = server
        self.conversations = []
        self.faults = server.faults
        self.native_example = server.native_example
        self.new_thread = server.new_thread

    def account(self):
        return self.server.account()

    async def new_conversation(self):
        self.conversations.append(await self.server.new_conversation())
        return self.conversations[-1]

    @asynccontextmanager
    async def serving(self):
        self.tasks.start_soon(self._follow)
        async with self.server.running():
            yield

    async def _follow(self):
        while True:
            seen = copy.deepcopy(
                [m for c in self.conversations for m in self.server.chats.history(c)]
            )
            await anyio.sleep(0.01)
            for message in seen:
                self.chats.update(message)


class TestSendOnlyThroughALaggingView(ConformanceSuite):
    guarantee = Guarantee.HELD

    @pytest.fixture
    def simulator(self, clock):
        return LaggingView(FakeChat(clock, channel=SendOnly, without=["typing", "origin_tag"]))
