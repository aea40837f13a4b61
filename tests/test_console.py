import io
import os
import re
import subprocess
import sys
from contextlib import asynccontextmanager
from uuid import uuid4

import anyio
import pyte
import pytest
from attrs import evolve

from msglife_core import Attachment, Button, Host, Markdown, Message, Poll, Status
from msglife_core._console import ConsoleChannel, channel
from msglife_core._console.keyboard import Keyboard
from msglife_core._console.screen import Screen
from msglife_core.sdk import AckPolicy, Operation
from msglife_core.sdk.simulator import ChatMessage, Chats, Fault, Simulator
from msglife_core.testing import ConformanceSuite, Guarantee


@pytest.fixture(autouse=True)
def capable_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")


class Terminal(io.TextIOBase):
    """Standard output on an emulated terminal of 80 by 24."""

    encoding = "utf-8"

    def __init__(self):
        self.screen = pyte.HistoryScreen(80, 24, history=1000)
        self._stream = pyte.Stream(self.screen)

    def isatty(self):
        return True

    def write(self, text):
        self._stream.feed(text.replace("\n", "\r\n"))

    def shows(self):
        scrolled = ["".join(row[x].data for x in range(80)) for row in self.screen.history.top]
        return "\n".join(row.rstrip() for row in [*scrolled, *self.screen.display]).strip()


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with (
        os.fdopen(reading, encoding="utf-8") as reader,
        os.fdopen(writing, "wb", buffering=0) as writer,
    ):
        yield reader, writer


@pytest.fixture
def console(tmp_path):
    def start(stdout, stdin=None):
        channel = ConsoleChannel(stdin=stdin or io.StringIO(), stdout=stdout)
        return Host(store=tmp_path / "bot.db", accounts={"console": {"plugin": channel}})

    return start


async def until(predicate):
    with anyio.fail_after(30):
        while not predicate():
            await anyio.sleep(0.01)


async def echo(turn):
    return f"{turn.sender.id} at {turn.address} said {turn.text}"


# Input


async def all_lines(stream):
    keyboard, lines = Keyboard(stream), []
    while more := await keyboard.read_lines():
        lines += more
    return lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_file_is_read_whatever_wrote_it(tmp_path, encoding):
    path = tmp_path / "input"
    path.write_bytes(f"one\r\n{'茶' * 100_000}\r\nno line end".encode(encoding))
    with path.open(encoding="utf-8") as stream:
        assert await all_lines(stream) == ["one", "茶" * 100_000, "no line end"]


async def test_bytes_that_are_not_text_raise_nothing(pipe):
    reader, writer = pipe
    writer.write(b"a\xffb\n\xe8\x8c")
    writer.close()
    assert await all_lines(reader) == ["a\ufffdb", "\ufffd"]


async def test_missing_input_ends_at_once():
    assert await all_lines(None) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals.")
async def test_cancelled_terminal_read_swallows_no_later_line():
    person, program = os.openpty()
    with (
        os.fdopen(person, "wb", buffering=0) as keys,
        os.fdopen(program, encoding="utf-8") as stdin,
    ):
        with anyio.move_on_after(0.05) as waiting:
            await Keyboard(stdin).read_lines()
        assert waiting.cancelled_caught

        keys.write(b"hello\n\x04")
        assert await all_lines(stdin) == ["hello"]


async def test_same_line_after_a_restart_is_a_new_message(console):
    stdout = io.StringIO()
    for _ in range(2):
        async with console(stdout, io.StringIO("hi\n \nhi\n")) as host:
            await host.serve(echo)
    assert stdout.getvalue() == "me at console:me said hi\n" * 4


@pytest.mark.parametrize("typed", [b"2\n", b"Deny\n"])
async def test_question_is_answered_by_number_or_label(console, pipe, typed):
    (stdin, keys), stdout = pipe, io.StringIO()

    async def ask(turn):
        return f"You chose {await turn.ask('Deploy?', ['Approve', 'Deny'])}"

    async with console(stdout, stdin) as host, anyio.create_task_group() as tasks:
        tasks.start_soon(host.serve, ask)
        keys.write(b"deploy\n")
        await until(stdout.getvalue)
        keys.write(typed)
        keys.close()
    assert stdout.getvalue() == "Deploy?\n\n1. Approve\n2. Deny\nYou chose Deny\n"


async def shop(turn):
    if turn.text == "menu":
        colours = [Button("Red", "red"), Button("Blue", "blue")]
        return [
            Message("Pick", buttons=[colours, [Button("Help", url="https://example.org")]]),
            "(while stocks last)",
        ]
    return f"{turn.kind}:{turn.text}"


@pytest.mark.parametrize(
    ("typed", "answers"),
    [
        ([" 2 ", "2"], ["click:blue", "message:2"]),
        (["hello", "1"], ["message:hello", "message:1"]),
        (["3"], ["message:3"]),
        (["4", "menu", "1"], ["message:4", "(while stocks last)", "click:red"]),
    ],
)
async def test_number_clicks_a_button_of_the_latest_answer_even_after_a_restart(
    console, typed, answers
):
    shown = []
    for line in ("menu", *typed):
        stdout = io.StringIO()
        async with console(stdout, io.StringIO(line)) as host:
            await host.serve(shop)
        shown.append(stdout.getvalue().splitlines())
    assert shown[0][:5] == ["Pick", "", "1. Red", "2. Blue", "3. Help: https://example.org"]
    assert [lines[-1] for lines in shown[1:]] == answers


def test_process_answers_what_is_piped_in_and_exits(tmp_path):
    script = """
import anyio
from msglife_core import Host

async def shout(turn):
    return turn.text.upper()

async def main():
    async with Host(store="bot.db", accounts={"console": {}}) as host:
        await host.serve(shout)

anyio.run(main)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], input=b"a\nb\n", capture_output=True, cwd=tmp_path
    )
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, [b"A", b"B"], b"")


# Output


async def test_everything_a_message_can_hold_is_shown(console):
    stdout = io.StringIO()
    async with console(stdout) as host:
        chart = Attachment(bytes(1234), name="chart.png")
        await host.send("console:me", Message("Sales", attachments=[chart], silent=True))
        await host.send("console:ops", Message(poll=Poll("Lunch?", ["Yes", "No"]), thread="7"))
    assert stdout.getvalue().splitlines() == [
        "Sales",
        "(photo: chart.png, 1,234 bytes)",
        "[ops/7] Lunch?",
        "1. Yes",
        "2. No",
    ]


async def test_no_text_can_steer_the_terminal(console):
    stdout, escape = io.StringIO(), "\x1b[2J\x9b\r\u202e!"
    async with console(stdout) as host:
        file = Attachment(b"x", name=escape)
        await host.send("console:me", Message(escape, attachments=[file], thread=escape))
    assert r"\x1b[2J" in stdout.getvalue()
    assert stdout.getvalue().replace("\n", "").isprintable()


def test_what_the_output_cannot_encode_is_spelt_out():
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    Screen(stdout).print("1", "茶")
    assert stdout.buffer.getvalue().strip() == rb"\u8336"


async def test_send_fails_when_nothing_reads_the_output(console, pipe):
    reader, writer = pipe
    reader.close()
    async with console(io.TextIOWrapper(writer, write_through=True)) as host:
        assert (await host.send("console:me", "anyone?")).status is Status.FAILED


async def test_stream_into_a_pipe_is_printed_once(console):
    async def deltas():
        yield "Hello, **wor"
        await anyio.sleep(0.3)
        yield "ld**"

    stdout = io.StringIO()
    async with console(stdout) as host:
        await host.send("console:me", Markdown(deltas()))
    assert stdout.getvalue() == "Hello, world\n"


async def test_stream_grows_on_a_terminal_and_leaves_one_copy(console):
    terminal = Terminal()

    async def deltas():
        yield "Hello,"
        await until(lambda: terminal.shows() == "Hello,")
        yield " **wor"
        await until(lambda: terminal.shows() == "Hello, **wor")
        yield "ld**"

    async with console(terminal) as host:
        await host.send("console:me", Markdown(deltas()))
    assert terminal.shows() == "Hello, world"


@pytest.mark.parametrize("unit", ["line\n", "茶" * 50, "a\tword " * 9, "\x1b[A"])
def test_draft_taller_than_the_terminal_leaves_no_trace(unit):
    terminal = Terminal()
    screen = Screen(terminal)
    screen.print("1", "before")
    for count in (1, 10, 40, 400):
        screen.draft("2", unit * count + " end")
        assert terminal.shows().endswith("end")
    screen.print("2", "final")
    assert terminal.shows() == "before\nfinal"


def test_what_is_typed_or_logged_during_a_draft_stays():
    terminal = Terminal()
    screen = Screen(terminal)
    for text in ("a log line\n", "/st", "op\n"):
        screen.draft("1", "a rather long draft\nof two lines")
        terminal.write(text)
    screen.close()
    assert terminal.shows() == "a log line\n/stop"


# Conformance


class ConsoleSimulator(Simulator):
    """A person at a terminal. Output shows no ids, so those are taken from the call in flight."""

    supported_faults = frozenset({Fault.PERMISSION, Fault.ERROR, Fault.POST_THEN_ERROR})

    def __init__(self, clock, pipe):
        super().__init__(clock)
        self._stdin, self._keys = pipe
        self.said = []

    @asynccontextmanager
    async def serving(self):
        yield

    def account(self):
        simulator = self

        class Output(Terminal):
            def write(self, text):
                simulator._see(text, *self.cause)

        class Watched(ConsoleChannel):
            async def _show(self, call, context, message_id, *lines):
                output.cause = (call, message_id)
                await super()._show(call, context, message_id, *lines)

        output = Output()
        return {"plugin": Watched(stdin=self._stdin, stdout=output)}

    async def new_conversation(self):
        self.chats = Chats()  # Input has only one conversation, so clear the screen instead.
        return "me"

    async def say(self, conversation, text, *, thread=None):
        self._keys.write(f"{text}\n".encode())
        self.said.append(self._add(uuid4().hex, text, from_bot=False))
        return self.said[-1]

    async def click(self, message, label):
        number = [button.label for button in message.buttons].index(label) + 1
        self._keys.write(f"{number}\n".encode())

    def _add(self, id, text, *, from_bot):
        sender, now = "bot" if from_bot else "me", self.clock.now()
        return self.chats.add(
            ChatMessage(
                id=id, conversation="me", sender=sender, from_bot=from_bot, at=now, text=text
            )
        )

    def _see(self, output, call, id):
        injection = self.faults.draw(call.part.operation, call.conversation)
        fault = injection and injection.fault
        if fault is Fault.PERMISSION:
            raise BrokenPipeError
        if fault is not Fault.ERROR:
            self._read(re.sub(r"\x1b(\[\d*[AJ]|[D78])|\r", "", output).strip("\n"), call, id)
        if fault:
            raise OSError("input/output error")

    def _read(self, text, call, id):
        target = self.chats.find("me", call.part.target)
        text, _, listed = text.rpartition("\n\n") if call.part.buttons else (text, "", "")
        numbered = re.findall(r"^\d+\. (.*?)(?:: (https?://.*))?$", listed, re.MULTILINE)
        buttons = [Button(label, url=url or None) for label, url in numbered]
        if call.part.operation is Operation.SEND:
            self._add(id, text, from_bot=True).buttons = buttons
        elif reaction := re.fullmatch(r"\(reacted with (.+)\)", text):
            target.reactions = [reaction[1]]
        elif text in ("", "(deleted a message)"):
            target.deleted = True
        else:
            target.edit(text.removeprefix("(edited) "))
            target.buttons = buttons


class TestConformance(ConformanceSuite):
    guarantee = Guarantee.MARKED

    @pytest.fixture
    def simulator(self, clock, pipe):
        return ConsoleSimulator(clock, pipe)

    async def test_media(self, rig):
        """The suite looks for a file's bytes, and a terminal only names it."""
        (shown,) = await rig.deliver(
            Message("a caption", attachments=[Attachment(b"12", name="a")])
        )
        assert shown.text == "a caption\n(file: a, 2 bytes)"

    async def test_nothing_is_acknowledged_before_the_journal(self, rig, person):
        """The suite also crashes here, but input is never delivered twice: it waits in memory."""
        await person.meet(ack=AckPolicy.AFTER_RECEIVE_RECORD.value)
        rig.store.fail_writes(containing="unjournalled")
        await person.say("unjournalled")
        await rig.expect(lambda: rig.store.failed_writes, "The event never reached the journal.")
        rig.store.heal()
        await rig.expect(rig.shown, "The line was lost.", within=60)
        await person.expect_answers(["unjournalled"])

    async def test_unusual_content_is_whole_or_is_refused(self, rig):
        """The suite looks for the files' bytes here too."""
        names = [f"file{number}" for number in range(12)]
        (shown,) = await rig.deliver(Message(attachments=[Attachment(b"x", name=n) for n in names]))
        assert shown.text.splitlines() == [f"(file: {name}, 1 bytes)" for name in names]

    async def test_each_kind_of_file_arrives_unless_validate_refuses_it(self, rig):
        """And here."""
        (shown,) = await rig.deliver(Message(attachments=[Attachment(b"x", name="clip.mp4")]))
        assert shown.text == "(video: clip.mp4, 1 bytes)"

    async def test_a_broadcast_brings_its_files_to_every_chat(self, rig, clock):
        """And here."""
        message = Message(attachments=[Attachment(b"x", name="a")])
        await clock.run((await rig.host.broadcast([rig.to], message)).wait())
        await rig.expect_texts(["(file: a, 1 bytes)"])

    async def test_a_long_outage_loses_nothing(self, rig, person, monkeypatch):
        """The suite compares ids, so each line gets the one that the simulator gave it."""

        def event(line, now):
            ids = {said.text: said.id for said in rig.simulator.said}
            return evolve(make_event(line, now), message_id=ids.get(line))

        make_event = channel._event
        monkeypatch.setattr(channel, "_event", event)
        await super().test_a_long_outage_loses_nothing(rig, person, crashes=False)

    async def test_an_event_says_who_wrote_what_and_where(self, person):
        """The suite also compares the message's id, which a terminal does not show."""
        await person.meet()
        _, turn = await person.next_turn(person.say("a  *line*"), "A line")
        assert (turn.text, turn.sender.id, turn.address) == ("a  *line*", "me", "bot:me")
