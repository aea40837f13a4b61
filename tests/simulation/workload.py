"""What the application does: sends of every kind, and a handler with several styles of answer.

Every text is unique. `s1.0` is the first part of send 1, and `e2/5.0` the first part of the final
that the handler's fifth run gave to event 2.
"""

import asyncio
from collections import defaultdict
from datetime import UTC, datetime

from attrs import Factory, define

from msglife_core import Markdown, RetryLater, StepInDoubt, StoreError
from msglife_core.sdk import AckPolicy, EventKind

from . import invariants
from .channel import reach_world
from .mischief import Injected, perhaps_misbehave

CONVERSATIONS = ("a", "a", "a", "b", "c")
PRIORITIES = ("urgent", "normal", "bulk")
_STYLES = (
    *("plain", "plain", "stream", "stream", "stream", "send", "ask", "status", "raise"),
    *("steps", "steps", "suspend", "sleep", "later", "gather"),
)


@define(eq=False)
class Send:
    name: str
    conversation: str
    texts: list
    options: dict
    result: object = None
    """Set once a caller has been told that it is accepted."""
    is_refused: bool = False
    is_over: bool = False
    is_alone: bool = False
    """Nothing else is sent to its conversation."""
    accepted_at: float = 0


@define(eq=False)
class Run:
    events: list
    style: str
    texts: list
    began_at: float
    choice: str | None = "never asked"
    results: dict = Factory(dict)
    """What its steps gave."""
    taken: list = Factory(list)
    count: int | None = None
    """What it left in `turn.state`."""


class Sender:
    def __init__(self, world):
        self.sends = []
        self.crowd = {}
        """The priority of each conversation that only `send_to_a_crowd` writes to."""
        self._world = world
        self._random = world.random

    def send(self):
        random, name = self._random, f"s{len(self.sends) + 1}"
        texts = [f"{name}.{part}" for part in range(random.choice((1, 1, 1, 2, 3)))]
        due = datetime.fromtimestamp(self._world.clock.now() + random.uniform(0.1, 3), UTC)
        options = random.choice(
            (
                *[{}] * 4,
                *[{"key": name}] * 4,
                {"ttl": random.uniform(0.1, 15)},
                {"send_at": due},
                {"durability": "best_effort"},
                {"durability": random.choice(("best_effort", "disabled"))},
            )
        )
        options = options | {"priority": random.choice(PRIORITIES)}
        self.sends.append(send := Send(name, random.choice(CONVERSATIONS), texts, options))
        self._world.start(self._see_through(send))

    def send_to_a_crowd(self):
        """One message to each of many chats, or many to one."""
        random, priority = self._random, self._random.choice(PRIORITIES)
        is_one_chat, first = random.random() < 0.25, len(self.sends) + 1
        for number in range(first, first + random.choice((1, 1, 8, 16, 24))):
            chat = f"crowd{first if is_one_chat else number}"
            send = Send(
                f"s{number}",
                chat,
                [f"s{number}.0"],
                {"priority": priority},
                is_alone=not is_one_chat,
            )
            self.crowd[chat] = priority
            self.sends.append(send)
            self._world.start(self._see_through(send))

    async def _see_through(self, send):
        """A caller with a key tries until it is accepted, and may well repeat itself after that."""
        world, random = self._world, self._random
        has_key = "key" in send.options
        while True:
            process = await world.some_process()
            world.note(f"{process} sends {send.texts} to {send.conversation} {list(send.options)}")
            outcome = await process.call(lambda host: self._call(host, send))
            world.note(f"{send.name}: {outcome or 'the caller is gone'}")
            if process.role == "script":
                process.stop()
            if isinstance(outcome, StoreError):
                send.is_refused = not has_key and not outcome.maybe_stored
            elif isinstance(outcome, Exception):
                world.find("no task dies", f"sending {send.name} raised", outcome)
                break
            elif outcome:
                send.result, send.accepted_at = outcome, world.loop.time()
            if not has_key or (send.result and random.random() < 0.7):
                break
            await asyncio.sleep(random.uniform(0, 2))
        send.is_over = True

    async def _call(self, host, send):
        random, to = self._random, f"bot:{send.conversation}"
        first, *rest = send.texts
        if send.conversation in self.crowd:
            return await host.enqueue(to, first, **send.options)
        style = random.random()
        if style < 0.15:
            first = _stream(random, first)
        elif style < 0.2:
            first = Markdown(f"**{first}**")
        if random.random() < 0.4:
            return await host.enqueue(to, [first, *rest], **send.options)
        timeout = random.choice((0.05, 2, 30))
        return await host.send(to, [first, *rest], timeout=timeout, **send.options)


class Bot:
    def __init__(self, world):
        self.runs = []
        self.clicked = defaultdict(list)
        """By the event whose turn asked, the labels that were clicked."""
        self.options = {
            "interrupt": "/stop",
            "debounce": world.random.choice((0, 0, 0, 0.3)),
            "grace": 0.03,
            "timeout": 40,
        }
        self.effects = []
        """The turns whose step with `repeat=False` has run, once for each time."""
        self._world = world
        self._random = world.random

    def be_addressed(self):
        text = "/stop" if self._random.random() < 0.06 else self._random.choice(_STYLES)
        # Only turns of different chats can run on different hosts at once.
        chats = CONVERSATIONS if self._world.servers_wanted == 1 else "abc"
        self._world.platform.say(self._random.choice(chats), text)

    def see_question(self, post):
        if self._random.random() < 0.8:
            button = self._random.choice(post.created_by.call.part.buttons[0])
            self.clicked[post.text.split()[0]].append(button.label)
            click = (post.conversation, button.value, EventKind.CLICK)
            self._world.loop.call_later(self._random.random(), self._world.platform.say, *click)

    async def answer(self, turn):
        world, random = await reach_world(), self._random
        event = turn.events[0]
        texts = [f"{event.id}/{len(self.runs) + 1}.{n}" for n in range(random.choice((1, 1, 2)))]
        self.runs.append(
            run := Run([member.id for member in turn.events], event.text, texts, world.loop.time())
        )
        world.note(f"handler: {run.events}, attempt {turn.attempt}, will say {texts}")
        world.step()
        if world.ack is AckPolicy.MANUAL:
            await turn.ack()
        await perhaps_misbehave(world, "the handler", world.application_bug_odds)
        if run.style == "send":
            await turn.send(f"{event.id} on the way", timeout=random.choice((0.01, 2)))
        elif run.style in ("ask", "suspend"):
            choices = random.sample(["yes", "no"], 2)
            run.choice = await turn.ask(
                f"{event.id} question", choices, key="it", timeout=3, suspend=run.style == "suspend"
            )
        elif run.style in ("steps", "sleep"):
            await self._take_steps(turn, run)
        elif run.style == "later" and random.random() < 0.5:
            raise RetryLater(random.uniform(0, 3))
        elif run.style == "gather":
            await asyncio.sleep(0.3)
            run.taken = [taken.id for taken in await turn.take_pending()]
        elif run.style in ("status", "raise"):
            await turn.status(f"{texts[0]} working")
        await asyncio.sleep(random.choice((0, 0.1, 0.4)))
        if run.style == "raise" and random.random() < 0.6:
            raise Injected("the handler fails")
        if random.random() < 0.1:
            run.texts = []
            return None
        run.count = turn.state["count"] = turn.state.get("count", 0) + 1
        return [_stream(random, texts[0]), *texts[1:]] if run.style == "stream" else texts

    async def _take_steps(self, turn, run):
        async def think(name):
            world = await reach_world()
            invariants.check_step(world, run.events[0], name)
            if name == "once":
                self.effects.append(turn.id)
            world.step()
            await asyncio.sleep(self._random.random() * 0.2)
            return self._random.random()

        async def take(name, **options):
            run.results[name] = await turn.step(name, think, name, **options)

        await asyncio.gather(take("left"), take("right"))
        if run.style == "sleep":
            await turn.sleep(2)
        try:
            await take("once", repeat=False)
        except StepInDoubt:
            run.results["once"] = "in doubt"


async def _stream(random, text):
    for delta in (text[:2], text[2:-1], text[-1]):
        yield delta
        await asyncio.sleep(random.random() * 0.3)
