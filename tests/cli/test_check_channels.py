"""`msglife check` on each channel's simulator. tox's `check` environment has them all."""

import json
import re
import shutil
import signal
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

import anyio
import pytest

from msglife_core import Host
from msglife_core.operations import Operator
from msglife_core.sdk import Clock, Operation
from msglife_core.sdk.simulator import Fault

SKIPS = {
    "discord": set(),
    "googlechat": {"media"},
    "imessage": set(),
    "line": {"media"},
    "matrix": set(),
    "nostr": set(),
    "slack": set(),
    "teams": set(),
    "telegram": {"thread"},
    "tlon": {"media"},
    "whatsapp": set(),
    "zalo": {"media"},
}
# A plugin lists what it can do with no settings, and these simulators give it more.
BY_SETTING = {"nostr": {"media"}}
ONLY_FOR_CORE = {"message_sending_hooks", "after_commit", "after_send_success", "draft"}
NEED_MORE_OF_A_PERSON = {
    *("private_reply", "slash_commands", "register_commands", "toast", "mention"),
    *("reaction_events", "deleted_events", "membership_events", "other_events", "stop_button"),
    "agent_status",
}


class Room:
    """A chat on a simulator, which is the account "bot" in the folder's msglife.toml."""

    def __init__(self, simulator, conversation, msglife, port, until):
        self.simulator = simulator
        self.conversation = conversation
        self.heard = []
        self._msglife = msglife
        self._webhook = f"http://127.0.0.1:{port}/bot"
        self._until = until

    @property
    def shown(self):
        return self.simulator.chats.from_bot(self.conversation)

    async def start_check(self, *options):
        native = json.dumps(self.simulator.native_example)
        address = f"bot:{self.conversation}"
        self.check = await self._msglife.start(
            "check", address, "--yes", "--json", "--native", native, *options
        )

    async def outcomes(self):
        return {row["step"]: row["outcome"] for row in (await self.check.ended()).records}

    async def until_asked(self, request):
        await self._until(
            lambda: f"chat, {request}" in self.check.err or self.check.code is not None
        )
        assert self.check.code is None, self.check.out + self.check.err
        return self.shown[-1]

    async def reply(self):
        prompt = await self.until_asked("reply")
        await self.say(re.search(r"with (\d+)", prompt.text)[1])

    async def say(self, text):
        message = await self.simulator.say(self.conversation, text)
        await self._deliver(self.simulator.webhook_for(message))

    async def click(self, message):
        await self._deliver(await self.simulator.click(message, "Click me"))

    @asynccontextmanager
    async def bot(self):
        """Runs from its first sign of life until it has caught up."""

        async def listen(turn):
            self.heard.append(turn.text)

        self.heard.clear()
        async with (
            Host.from_config(self._msglife.folder / "msglife.toml") as host,
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(host.serve, listen)
            await self._greet("hello")
            yield
            await self._greet("goodbye")
            tasks.cancel_scope.cancel()
        self.heard = [text for text in self.heard if not text.endswith(("hello", "goodbye"))]

    async def _greet(self, greeting):
        with anyio.fail_after(60):
            while not any(greeting in text for text in self.heard):
                await anyio.sleep(0.2)
                await self.say(greeting)
                with anyio.move_on_after(1):
                    await self._until(lambda: any(greeting in text for text in self.heard))

    async def _deliver(self, request):
        from msglife_core.sdk.http import Http

        if request:
            async with aclosing(Http()) as http:
                await http.request(
                    "POST", self._webhook, data=request.body, headers=request.headers
                )


@pytest.fixture
async def room(request, msglife, free_tcp_port, until):
    name = getattr(request, "param", "discord")
    module = pytest.importorskip(f"msglife_{name}.simulator")
    [kind] = (kind for key, kind in vars(module).items() if key.lower() == f"{name}simulator")
    if name == "matrix" and not shutil.which("synapse_homeserver"):
        pytest.skip("It needs matrix-synapse.")
    async with AsyncExitStack() as stack:
        server = [stack.enter_context(module.Synapse.running())] if name == "matrix" else []
        simulator = await stack.enter_async_context(kind(Clock(), *server).running())
        conversation = await simulator.new_conversation()
        account = {"plugin": name, "allow_from": ["*"], "pace": False}
        account = simulator.account() | account | {"listen": f"127.0.0.1:{free_tcp_port}"}
        settings = [f"{key} = {json.dumps(value)}" for key, value in account.items()]
        msglife.write("msglife.toml", "\n".join(['store = "bot.db"\n[channels.bot]', *settings]))
        yield Room(simulator, conversation, msglife, free_tcp_port, until)


@pytest.mark.parametrize("room", SKIPS, indirect=True)
async def test_all_holds_and_another_message_waits_for_the_bot(room, request, msglife):
    name = request.node.callspec.params["room"]
    [plugin] = (plugin for plugin in Operator.plugins() if plugin.name == name)
    declared = (
        {*plugin.capabilities, *BY_SETTING.get(name, ())} - ONLY_FOR_CORE - NEED_MORE_OF_A_PERSON
    )
    steps = {*declared, "receive", "delete", *(["click"] if "buttons" in declared else [])}
    skips = SKIPS[name] | {"delete"} - declared

    await room.start_check("--receive")
    await room.until_asked("reply")
    await room.say("where is my order")
    await room.reply()
    if "buttons" in declared:
        await room.click(await room.until_asked("click"))

    expected = {step: "skipped" if step in skips else "ok" for step in steps}
    assert (await room.outcomes(), room.check.code) == (expected, 0), room.check.out
    async with room.bot():
        pass
    assert [text.endswith("where is my order") for text in room.heard] == [True]
    assert bool(room.shown) == ("delete" in skips), room.shown


@pytest.mark.parametrize("room", ["telegram"], indirect=True)
async def test_each_step_shows_in_the_chat(room):
    thread = await room.simulator.new_thread(room.conversation)

    await room.start_check("--thread", thread)
    await room.outcomes()

    first, *rest = room.simulator.chats.history(room.conversation)
    posted = {message.text.partition(": ")[2]: message for message in rest}
    assert first.reactions == ["👍"]
    assert posted["this notifies nobody"].silent
    assert posted["a reply"].reply_to == first.id
    assert posted["a quote"].quote in first.text
    assert posted["in a thread"].thread == thread
    assert posted["an attachment"].files[0][1].startswith(b"\x89PNG")
    assert posted[""].poll.options == ("One", "Two")
    assert posted["a button"].buttons
    assert posted["native options"].wire.items() >= room.simulator.native_example.items()
    assert len(posted["edited"].earlier_texts) == 1
    assert "an answer that has grown" in posted
    assert len(room.simulator.called("sendMessageDraft")) == 2


async def test_a_running_bot_keeps_the_account_and_makes_the_calls(room):
    async with room.bot():
        await room.start_check("--receive")
        await room.say("where is my order")
        outcomes = await room.outcomes()

    needs_the_account = {"origin_tag", "typing", "preview", "reconcile_unknown_send"}
    skipped = {step for step, outcome in outcomes.items() if outcome != "ok"}
    assert (room.check.code, skipped) == (0, {*needs_the_account, "receive", "click"})
    assert (room.shown, room.heard) == ([], ["where is my order"])


async def test_a_bot_that_starts_meanwhile_gets_the_account_and_every_message(room):
    await room.start_check("--receive")
    await room.until_asked("reply")
    await room.say("where is my order")

    async with room.bot():
        outcomes = await room.outcomes()

    assert (room.check.code, outcomes["receive"], outcomes["click"]) == (0, "skipped", "skipped")
    assert (room.shown, room.heard) == ([], ["where is my order"])


@pytest.mark.parametrize("room", ["telegram"], indirect=True)
async def test_what_was_written_while_the_bot_was_down_waits_for_it(room, msglife):
    settings = (msglife.folder / "msglife.toml").read_text()
    msglife.write("msglife.toml", f'{settings}\nack = "after_durable_send"')
    async with room.bot():
        pass
    await room.say("while it was down")

    await room.start_check()
    await room.reply()
    await room.click(await room.until_asked("click"))
    await room.outcomes()
    async with room.bot():
        pass

    assert (room.check.code, room.heard) == (0, ["while it was down"])


@pytest.mark.parametrize("room", ["line"], indirect=True)
async def test_the_bot_does_not_answer_a_late_click(room):
    await room.start_check("--receive", "--wait", "0.1")
    assert ((await room.outcomes())["click"], room.check.code) == ("FAILED", 1)

    async with room.bot():
        await room.click(room.shown[-1])

    assert room.heard == []


@pytest.mark.parametrize("moment", ["first of two", "an answer", "please reply"])
async def test_ctrl_c_leaves_nothing_in_the_chat_or_the_queue(room, moment, msglife, monkeypatch):
    chats, add = room.simulator.chats, room.simulator.chats.add

    def interrupt_during_the_call(message):
        if moment in message.text:
            room.check.process.send_signal(signal.SIGINT)
        return add(message)

    monkeypatch.setattr(chats, "add", interrupt_during_the_call)
    await room.start_check("--receive")

    assert ((await room.outcomes())["delete"], room.check.code, room.shown) == ("ok", 130, [])
    assert (await msglife("outbox", "list", "--status", "queued", "--json")).records == []


async def test_a_refusal_fails_its_step_alone(room):
    room.simulator.faults.inject(Fault.PERMISSION, operation=Operation.REACT)

    await room.start_check()

    failed = [step for step, outcome in (await room.outcomes()).items() if outcome == "FAILED"]
    assert (failed, room.check.code, room.shown) == (["react"], 1, [])
