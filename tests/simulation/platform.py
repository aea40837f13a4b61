"""A chat platform that misbehaves, and remembers what really happened."""

import asyncio
import math

from attrs import define, frozen

from msglife_core.sdk import (
    DUPLICATE_MARK,
    Event,
    EventKind,
    FailureKind,
    Operation,
    PlatformError,
    Posted,
    Sender,
)

CALL_TIMEOUT = 4
LANDS_WITHIN = 6

_REFUSALS = (FailureKind.TRANSIENT, FailureKind.RATE_LIMIT)
_PERMANENT_REFUSALS = (FailureKind.INVALID_PAYLOAD, FailureKind.PERMISSION, FailureKind.NOT_FOUND)
_DOUBTS = ("error", "post, then error", "land late", "stall", "post, then stall")


@frozen
class Kind:
    name: str
    nonce_window: float = 0
    history: str | None = None
    """What a message in the history is recognised by."""
    confirms: bool = False
    """The bot's own messages come back as events that carry their nonce."""
    on_unknown: str = "hold"


KINDS = (
    Kind("lasting nonces", nonce_window=math.inf),
    Kind("brief nonces, and history", nonce_window=8, history="content", confirms=True),
    Kind("brief nonces, resend", nonce_window=8, on_unknown="resend"),
    Kind("history by content", history="content"),
    Kind("history by tag, resend", history="tag", on_unknown="resend"),
    Kind("late confirmations", confirms=True),
    Kind("neither, hold"),
    Kind("neither, resend", on_unknown="resend"),
)


@define(eq=False)
class Request:
    call: object
    owner: object
    """The lease under which it was made."""
    made_at: float
    clock_reached: float
    """The latest time that the wall clock had shown by then."""
    has_ended: bool = False
    """Its caller has stopped waiting."""
    is_late: bool = False
    """It landed after its caller had given up on it, which may put it out of order."""

    @property
    def text(self):
        return self.call.body.partition("\n")[0]


@define(eq=False)
class Post:
    id: str
    created_by: Request
    written_by: Request
    posted_at: float
    is_deleted: bool = False
    is_removed_by_bot: bool = False
    is_given_up: bool = False
    """The platform accepted it, and then could not deliver it."""

    @property
    def conversation(self):
        return self.created_by.call.conversation

    @property
    def text(self):
        return self.written_by.text

    @property
    def is_late(self):
        return self.created_by.is_late

    @property
    def is_upsert(self):
        return self.text.startswith("u")

    @property
    def is_marked(self):
        return self.written_by.call.body.endswith(DUPLICATE_MARK)

    @property
    def is_preview(self):
        return self.written_by.call.is_preview


class Platform:
    def __init__(self, world, kind):
        self.kind = kind
        self.fault_odds = self.late_failure_odds = 0
        self.outage = None
        """None, "refuses" for one that provably posts nothing, or "errors"."""
        self.posts = {}
        self.requests = []
        self.landings = []
        """Each request that has put words in a chat, with the post that showed them."""
        self.events = []
        self.said_at = {}
        self.acknowledged = set()
        self.confirmations = []
        self.arrival = asyncio.Event()
        self._world = world
        self._random = world.random
        self._slowest = world.random.choice((0.002, 0.05, 0.3))
        self._by_nonce = {}

    @property
    def visible(self):
        return [post for post in self.posts.values() if not post.is_deleted]

    def say(self, conversation, text, kind=EventKind.MESSAGE):
        id = f"e{len(self.events) + 1}"
        self._world.note(f"person in {conversation}: {id} {kind} {text!r}")
        event = Event(
            id=id,
            conversation=conversation,
            sender=Sender("person"),
            text=text,
            kind=kind,
            message_id=id,
        )
        self.events.append(event)
        self.said_at[id] = self._world.loop.time()
        self.arrival.set()

    def acknowledge(self, event):
        if self.is_failing():
            raise PlatformError(FailureKind.TRANSIENT, "the acknowledgement was lost")
        self.acknowledged.add(event.id)

    def is_failing(self):
        return self.fault_odds and self._random.random() < self.fault_odds

    async def travel(self):
        await asyncio.sleep(self._random.random() * self._slowest)

    async def read(self):
        """A call that changes nothing."""
        await self.travel()
        if self.outage == "refuses" or self.is_failing():
            raise PlatformError(FailureKind.TRANSIENT, "cannot be read", posted=Posted.NO)

    async def perform(self, call):
        """Once made, a request lands whatever becomes of its caller."""
        world, loop = self._world, self._world.loop
        request = Request(call, world.disk.lease, loop.time(), world.clock.latest())
        fate = self._fate(call)
        self.requests.append(request)
        what = f"{call.part.operation} {call.part.target or ''} {call.body!r}"
        world.note(f"request in {call.conversation}: {what}{f' -> {fate}' if fate else ''}")
        world.step()
        landed = loop.create_future()
        if fate in (None, "post, then error", "post, then stall", "land late"):
            latest = LANDS_WITHIN - 1 if fate == "land late" else self._slowest
            loop.call_later(self._random.random() * latest, self._land, request, landed)
        try:
            if fate in (None, "post, then error"):
                answer = await landed
            await (asyncio.sleep(CALL_TIMEOUT + 1) if "stall" in (fate or "") else self.travel())
        finally:
            request.has_ended = True
        world.step()
        if fate == "land late" and world.awaits_a_clock_jump:
            world.jump_clock_soon()
        if isinstance(fate, FailureKind):
            wait = self._random.uniform(0.1, 12) if fate is FailureKind.RATE_LIMIT else None
            raise PlatformError(fate, "refused", posted=Posted.NO, retry_after=wait)
        if fate:
            raise PlatformError(FailureKind.UNKNOWN, "no usable answer")
        if answer is None:
            raise PlatformError(FailureKind.NOT_FOUND, "no such message", posted=Posted.NO)
        return answer

    def _fate(self, call):
        if self.outage:
            return FailureKind.TRANSIENT if self.outage == "refuses" else "error"
        if not self.is_failing():
            return None
        if self._world.awaits_a_clock_jump:
            return "land late"
        # A preview that the platform refuses to delete stays, whatever core does.
        permanent = () if call.part.operation is Operation.DELETE else _PERMANENT_REFUSALS
        fate = self._random.choice((*_DOUBTS, *_DOUBTS, *_REFUSALS, *_REFUSALS, *permanent))
        target = self.posts.get(call.part.target)
        is_edited = target and (target.created_by.call.is_preview or target.is_upsert)
        # Left to chance, few would land on top of a later wording.
        if target and target.is_upsert and self._random.random() < 0.4:
            return "land late"
        if fate is FailureKind.NOT_FOUND and is_edited:
            target.is_deleted = True
        return fate

    def _land(self, request, landed):
        call = request.call
        request.is_late = request.has_ended or request.owner is not self._world.disk.lease
        if call.part.operation is Operation.SEND:
            post = self._post(request)
        elif (post := self.posts.get(call.part.target)) and post.is_deleted:
            post = None
        elif post and call.part.operation is Operation.EDIT:
            post.written_by = request
            self.landings.append((request, post))
        elif post:
            post.is_deleted = post.is_removed_by_bot = True
        self._world.note(f"landed: {call.part.operation} {call.body!r} as {post and post.id}")
        self._world.step()
        if not landed.done():
            landed.set_result(post and post.id)

    def _post(self, request):
        call, now = request.call, self._world.loop.time()
        known = self._by_nonce.get(call.prepared.nonce)
        # The channel promises a window that leaves its slowest request the time to land.
        window = self.kind.nonce_window and self.kind.nonce_window + LANDS_WITHIN
        if known and now - known.posted_at < window:
            return known
        post = Post(f"p{len(self.posts) + 1}", request, request, now)
        self.posts[post.id] = self._by_nonce[call.prepared.nonce] = post
        self.landings.append((request, post))
        may_fail = self.late_failure_odds and post.text.startswith(("b", "m", "u"))
        if may_fail and self._random.random() < self.late_failure_odds:
            post.is_deleted = post.is_given_up = True
            self._world.start_caller(self._report_failure(post))
        elif self.kind.confirms and not self.is_failing():
            self._world.loop.call_later(self._random.random() * 2, self._confirm, post)
        if call.part.buttons:
            self._world.bot.see_question(post)
        return post

    async def _report_failure(self, post):
        """As a webhook does: to any process, until one has taken it, and at times again."""
        error = PlatformError(FailureKind.PERMISSION, f"gave up {post.id}", posted=Posted.NO)

        async def report(host):
            context = host._runtime.ownerships["bot"].hosted.context
            nonce = post.created_by.call.id
            await context.report_failure(post.conversation, nonce, error, message_id=post.id)
            return "stored"

        for _ in range(self._random.choice((1, 1, 2))):
            await asyncio.sleep(self._random.random() * self._random.choice((0.01, 0.3, 8)))
            await self._world.insist(f"hears that {post.id} is given up", report)

    def _confirm(self, post):
        self.confirmations.append(post)
        self.arrival.set()
