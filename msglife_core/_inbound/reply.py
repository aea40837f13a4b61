"""What a turn says: its messages on the way, its preview, and its final reply."""

from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Sequence
from contextlib import aclosing
from inspect import isasyncgen, isawaitable
from typing import Never

from attrs import evolve

from .._model.errors import EmptyMessage, InvalidMessage
from .._model.event import ON_REQUEST, EventKind
from .._model.log import log
from .._model.message import Content, Markdown, Message
from .._model.options import Durability, Priority
from .._model.part import FAILURE_NOTICE
from .._model.profile import Capability
from .._model.receipt import Result
from .._outbound.compose import Composer, Rendered
from .._outbound.content import digest_of, messages_in, read_stream, stream_in
from .._outbound.destination import Route
from .._outbound.options import Policy, SendOptions, plain_policy, policy_for
from .._outbound.outgoing import Outgoing, new_preview
from .._outbound.render import Envelope, source_of
from .._outbound.submit import Submitter
from .._previews.keys import preview_of_turn
from .._previews.stream import Phase, PreviewStream
from .._store.claims import Move
from .run import Run
from .steps import enclosing_step

NO_REPLY = Rendered((), ())


class Replies:
    """Sends for one run, to where its event came from."""

    def __init__(
        self, run: Run, submitter: Submitter, composer: Composer, route: Route, prefix: str
    ) -> None:
        account, event = submitter.account, run.events[-1]
        can_link = Capability.REPLY_TO in account.channel.capabilities_in(event.conversation)
        can_link = can_link and event.kind is not EventKind.DELETED
        self.envelope = Envelope(
            thread=event.thread,
            reply_to=event.message_id if can_link and account.options.link_replies else None,
            route=event.route,
            only_for=event.sender.id if event.is_private else None,
            callback=event.id if event.has_callback else None,
            prefix=prefix,
        )
        self.preview_if_made: PreviewStream | None = None
        """Most turns never use `preview`, and then have none to finish or remove."""
        self.has_spoken = False
        self._run = run
        self._submitter = submitter
        self._composer = composer
        self._route = route
        self._final_policy = plain_policy(Durability.REQUIRED, account.on_unknown, Priority.URGENT)
        self._occurrences: defaultdict[str, int] = defaultdict(int)
        if run.claim.run > 1:
            # This also makes `preview`, through which the final takes over an earlier run's.
            self._keep_preview_last()

    @property
    def preview(self) -> PreviewStream:
        if self.preview_if_made is None:
            claim = self._run.claim
            self.preview_if_made = new_preview(
                self._submitter,
                self._composer,
                self._run.events[-1].conversation,
                preview_of_turn(claim.id),
                self.envelope,
                Priority.URGENT,
                turn=claim.id,
                is_rerun=claim.run > 1,
            )
        return self.preview_if_made

    async def send(self, content: Content, wait: float, options: SendOptions) -> Result:
        """A message on the way. Its key is what keeps a rerun from posting it again."""
        policy, messages = self.policy(options), messages_in(content)
        streams = any(stream_in(message) for message in messages)
        if policy.durability is not Durability.DISABLED and (policy.key or not streams):
            policy = evolve(policy, key=self.key_for(policy.key, messages))
        has_preview = streams and policy.allows_preview and not self._run.is_over
        outgoing = self.outgoing(policy, wait=wait, preview=self.preview if has_preview else None)
        self.has_spoken = True
        try:
            if policy.key or policy.durability is Durability.DISABLED:
                return await outgoing.send(messages)
            rendered = await outgoing.render(messages)
            outgoing.policy = evolve(policy, key=self.key_for(None, rendered.messages))
            return await outgoing.submit(rendered)
        except Exception:
            await outgoing.remove_unfinished_preview()
            raise
        finally:
            self._keep_preview_last()

    async def render_outcome(self, outcome: object) -> Rendered:
        """Read what a call of the handler gave, to the end of its stream."""
        if isasyncgen(outcome):
            async with aclosing(outcome):
                return await self._render_generator(outcome)
        if not isawaitable(outcome):
            raise TypeError("A handler must be an `async def` function.")
        return await self._render(await outcome)

    async def render_notice(self, text: str) -> Rendered:
        if self._run.events[0].kind in ON_REQUEST:
            return NO_REPLY  # Nobody is waiting for an answer.
        envelope = evolve(self.envelope, origin=FAILURE_NOTICE, prefix="")
        try:
            return await self.outgoing(self._final_policy, envelope=envelope).render(
                [Message(text)]
            )
        except EmptyMessage:
            return NO_REPLY
        except Exception:
            log.exception("A failure notice could not be sent.")
            return NO_REPLY

    async def render_toast(self, text: str) -> str:
        return await self._composer.toast(self._run.claim.thread.conversation, text)

    def submit_final(self, reply: Rendered, move: Move) -> Awaitable[Result]:
        return self.outgoing(self._final_policy, preview=self.preview_if_made).submit(
            reply, ends_turn=move
        )

    def stop_preview(self) -> None:
        if self.preview_if_made:
            self.preview_if_made.stop(Phase.FINALIZING)

    def outgoing(
        self,
        policy: Policy,
        *,
        wait: float | None = None,
        preview: PreviewStream | None = None,
        envelope: Envelope | None = None,
    ) -> Outgoing:
        claim = self._run.claim
        return Outgoing(
            self._submitter,
            self._composer,
            claim.thread.conversation,
            policy,
            wait=wait,
            envelope=envelope or self.envelope,
            preview=preview,
            turn=claim.id,
            fallbacks=[self._route(address) for address in policy.fallback],
        )

    def policy(self, options: SendOptions) -> Policy:
        policy = policy_for(self._submitter.account, options, Priority.URGENT)
        if self.envelope.only_for and policy.fallback:
            raise InvalidMessage(
                "A private turn's reply takes no `fallback`, since others may see that chat. "
                "Use `host.send` for one."
            )
        if self.envelope.callback and policy.durability is Durability.REQUIRED:
            if options.get("durability"):
                raise InvalidMessage("This turn's route lives in memory, so cannot be `required`.")
            return evolve(policy, durability=Durability.BEST_EFFORT)
        return policy

    def key_for(self, key: str | None, messages: Sequence[Message], prefix: str = "") -> str:
        """Without a key, a message is known by its content and how often the run has said that."""
        if key is None:
            # A rerun does not enter a finished step, so each step counts its own messages.
            said = enclosing_step.get() + prefix + digest_of(messages)
            self._occurrences[said] += 1
            key = f"{said}#{self._occurrences[said]}"
        return f"msglife-turn:{self._run.claim.id}:{key}"

    def _keep_preview_last(self) -> None:
        """Move the preview down, or the answer would grow above later messages and then jump."""
        if not self.preview.previewer.can_finalize_in_place:
            self.preview.move_down()

    async def _render(self, content: Content | Result | None) -> Rendered:
        # A result comes from `return await turn.send(...)`, which has said all there is.
        if content is None or isinstance(content, Result):
            return NO_REPLY
        try:
            messages = messages_in(content)
            preview = self.preview if any(map(stream_in, messages)) else None
            return await self.outgoing(self._final_policy, preview=preview).render(messages)
        except EmptyMessage:
            log.warning("The handler's reply in %s is empty, so none is sent.", self._run.address)
            return NO_REPLY

    async def _render_generator(self, handler: AsyncGenerator[object, Never]) -> Rendered:
        """Its first delta with text says whether it is Markdown. It may end with a `Message`."""
        endings: list[Message] = []

        async def items() -> AsyncIterator[object]:
            async for item in handler:
                if endings:
                    raise InvalidMessage("A Message must be the last thing that a handler yields.")
                if isinstance(item, Message):
                    endings.append(item)
                elif _delta(item):
                    yield item

        rest = items()
        first = await anext(rest, None)
        if first is None:
            return await self._render(endings[0] if endings else None)

        async def deltas() -> AsyncIterator[str | None]:
            yield _delta(first)
            async for item in rest:
                if isinstance(item, Markdown) != isinstance(first, Markdown):
                    raise InvalidMessage("A handler must yield only str, or only Markdown.")
                yield _delta(item)

        stream = deltas()
        streamed = Message(Markdown(stream) if isinstance(first, Markdown) else stream)
        whole = await read_stream(streamed, stream, self.preview.update)
        if endings and not stream_in(endings[0]) and not source_of(endings[0]):
            return await self._render(evolve(endings[0], text=whole.text))
        return await self._render([whole, *endings])


def _delta(item: object) -> str | None:
    delta = item.source if isinstance(item, Markdown) else item
    if not isinstance(delta, str | None):
        raise InvalidMessage("A handler yields pieces of text, and may end with a Message.")
    return delta
