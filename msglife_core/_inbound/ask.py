"""Putting a question, so that neither it nor its answer is lost to a rerun."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Self

from attrs import evolve

from .._model.errors import InvalidMessage, MsglifeError
from .._model.event import Media, Sender
from .._model.message import Button, Markdown, Message
from .._model.options import Priority
from .._model.receipt import Status
from .._outbound.content import whole_message
from .._outbound.options import policy_for
from .._outbound.outgoing import Outgoing
from .._outbound.render import source_of
from .._runtime.clock import Clock
from .._runtime.wakeup import Wakeup
from .._store import claims, questions
from .._store.claims import Move
from .._store.holding import HolderStore
from .._store.questions import Asked, Choice, Question, Reply, tag_of
from .._store.threads import Thread
from .._store.turns import TurnState
from .answers import buttons_for
from .questions import LONGEST_WAIT_TO_POST, QuestionBoard
from .received_file import ReceivedFile
from .reply import Replies
from .run import Run
from .steps import Steps


class Answer(str):
    """What `Turn.ask` returns: the chosen button's value, or the words that were typed.

    Attributes:
        sender: Who answered.
        question: The question as it was shown, which a rerun may have worded differently.
        attachments: What they sent with it. A file with no words is an empty answer.
    """

    sender: Sender
    question: str
    attachments: tuple[ReceivedFile, ...] = ()

    def __new__(cls, value: str, sender: Sender, question: str) -> Self:
        answer = super().__new__(cls, value)
        answer.sender, answer.question = sender, question
        return answer

    def __reduce__(self) -> tuple[Any, ...]:
        return Answer, (str(self), self.sender, self.question)


class Asker:
    """Puts the questions of one run."""

    def __init__(
        self,
        run: Run,
        replies: Replies,
        steps: Steps,
        board: QuestionBoard,
        store: HolderStore,
        clock: Clock,
        open_file: Callable[[str, Media], ReceivedFile],
    ) -> None:
        self._run = run
        self._replies = replies
        self._steps = steps
        self._board = board
        self._store = store
        self._clock = clock
        self._open_file = open_file
        # A typed answer could not tell two open questions apart.
        self._one_in_place = asyncio.Lock()

    async def ask(
        self,
        text: str | Markdown,
        choices: Sequence[str | Button],
        *,
        key: str | None,
        timeout: float,
        to: str | None,
        who: Sequence[str] | None,
        free_text: bool,
        suspend: bool,
    ) -> Answer | None:
        if self._run.is_over:
            raise MsglifeError("This turn is over, so it can ask nothing more.")
        offered = [button for row in Message(buttons=choices).buttons for button in row]
        if not (offered or free_text):
            raise InvalidMessage("A question needs a list of choices, or free_text=True.")
        if to and not who:
            raise InvalidMessage("A question in another chat needs `who`: the ids that may answer.")
        message = evolve(whole_message(text, "A question"), buttons=offered)
        audience = f"{to}{who}" if to or who else ""
        if who:
            channel = self._board.route(to or self._run.address).submitter.account.channel
            who = [channel.resolve_sender(person) for person in who]
        question = Question(
            key=self._replies.key_for(key and f"ask:{key}", [message], audience),
            text=source_of(message),
            is_markdown=isinstance(message.text, Markdown),
            choices=tuple(Choice(button.label, button.value) for button in offered),
            who=tuple(who or [self._run.events[0].sender.id]),
            admits_who=bool(who),
            free_text=free_text,
            asked_at=self._clock.now(),
        )
        self._run.has_asked = True
        async with AsyncExitStack() as stack:
            if not suspend:
                await stack.enter_async_context(self._one_in_place)
            answered = stack.enter_context(self._board.watching(tag_of(question.key)))
            with self._steps.holding_off_suspension(question.key):
                asked = await self._put(evolve(question, asked_at=self._clock.now()), to, timeout)
            if asked.awaits_answer:
                await self._wait(asked, answered, timeout, suspend=suspend)
            with self._steps.holding_off_suspension(question.key):
                asked = await self._board.close(asked)
        return self._answer(asked, asked.reply, offered) if asked.reply else None

    def _answer(self, asked: Asked, reply: Reply, offered: Sequence[Button]) -> Answer:
        label, value = reply.label, reply.value
        if value is None:
            value = next((button.value for button in offered if button.label == label), label)
        answer = Answer(value, reply.sender, asked.question.text)
        answer.attachments = tuple(self._open_file(asked.thread.account, m) for m in reply.media)
        return answer

    async def _put(self, question: Question, to: str | None, timeout: float) -> Asked:
        """Store the question, and post what is stored, which may be an earlier run's."""
        claim, thread = self._run.claim, self._run.claim.thread
        if to:
            submitter, _, conversation = self._board.route(to)
            if not submitter.account.channel.receives:
                raise InvalidMessage(f"Account {submitter.account.name} cannot receive an answer.")
            thread = Thread(submitter.account.name, conversation, "")
        store = partial(questions.ask, turn=claim.id, thread=thread, question=question)
        asked = await self._store.write_until_committed(store)
        if asked.state == "open":
            question = asked.question
            text = Markdown(question.text) if question.is_markdown else question.text
            outgoing = self._outgoing(asked, min(timeout, LONGEST_WAIT_TO_POST))
            try:
                posted = await outgoing.send(Message(text, buttons=buttons_for(question)))
                if posted.status is Status.FAILED:
                    posted.raise_for_status()
            except InvalidMessage:
                await self._store.write_until_committed(partial(questions.remove, tag=asked.tag))
                raise
            if asked.thread == claim.thread:
                self._replies.preview.move_down()
        return asked

    def _outgoing(self, asked: Asked, wait: float) -> Outgoing:
        key, replies = asked.question.key, self._replies
        if asked.thread == self._run.claim.thread:
            replies.has_spoken = True
            return replies.outgoing(evolve(replies.policy({}), key=key), wait=wait)
        submitter, composer, conversation = self._board.destination_of(asked)
        policy = evolve(
            policy_for(submitter.account, {"durability": "required"}, Priority.URGENT), key=key
        )
        return Outgoing(submitter, composer, conversation, policy, wait=wait, turn=asked.turn)

    async def _wait(self, asked: Asked, answered: Wakeup, timeout: float, *, suspend: bool) -> None:
        """Return once the question has been answered or its time is up."""
        run, now = self._run, self._clock.now()
        # No more than the whole timeout, in case the clock has gone back.
        left = min(asked.question.asked_at + timeout - now, timeout)
        if left <= 0 or answered.count:
            return
        if suspend:
            await self._steps.suspend(now + left, asked.tag)
        # No handler code runs meanwhile, so a restart neither reruns the turn nor blames it.
        asking = Move(run.claim, TurnState.ASKING, now, now + left, awaits=[asked.tag])
        try:
            async with run.waiting_for_a_person():
                await self._store.write_until_committed(claims.move(asking))
                if not self._store.is_owner:
                    # An answer that came before this was stored did not show in the turn's row.
                    self._store.changed.notify()
                await answered.wait_at_most(self._clock, left, since=0)
        except asyncio.CancelledError:
            # After a stop or a timeout of the turn, its rerun still wants the answer.
            if not run.is_ending:
                await self._resume()
                await self._board.close(asked)
            raise
        await self._resume()

    async def _resume(self) -> None:
        running = Move(self._run.claim, TurnState.RUNNING, self._clock.now())
        await self._store.write_until_committed(claims.move(running))
