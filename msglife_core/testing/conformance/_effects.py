"""What a channel's hooks achieve after a send, on each path that a send can take."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any, ClassVar

import pytest

from ... import Message, Status
from ...sdk.simulator import ChatMessage
from ._abilities import not_tried
from ._person import Person, stay_silent
from ._rig import Rig
from ._samples import Kind, growing, sample
from ._trouble import crash_in_send

_HOOKS = ("after_commit", "after_send_success", "echo_keys", "is_echo")
_DELTAS = ("The beginning", " and the end")


class Route(StrEnum):
    """How a message comes to count as sent."""

    LIVE = "live"
    RECOVERED = "recovered"
    """The host crashed just before the call."""
    RECONCILED = "reconciled"
    """The host crashed just after the call."""
    STREAMED = "streamed"


class Scene:
    """What an `Effect` works with. The bot only sends until it is told to `listen`.

    Attributes:
        simulator: The suite's.
        conversation: Where the message goes. `Effect.arrange` may choose another.
        thread: The same, for its thread.
    """

    def __init__(self, person: Person) -> None:
        self.simulator: Any = person.rig.simulator
        self.conversation = person.rig.conversation
        self.thread: str | None = None
        self._person = person
        self._is_listening = False

    async def listen(self) -> None:
        """Serve from now on. The first time is the account's first start, which skips history."""
        if not self._is_listening:
            self._is_listening = True
            await self._person.meet(stay_silent)

    async def heard(self, *messages: ChatMessage) -> list[str]:
        """The text of every turn, once all that was said has been through.

        Any of `messages` that comes by webhook is delivered first.
        """
        for message in messages:
            self._person.tell(message)
        return await self._person.heard()

    async def _send(self, route: Route) -> ChatMessage | None:
        """None if the message is held, and so is not known to be sent."""
        rig = self._person.rig
        rig.conversation = self.conversation
        text = growing(rig, *_DELTAS) if route is Route.STREAMED else f"By the {route} route"
        message = Message(text, thread=self.thread)
        if route in (Route.LIVE, Route.STREAMED):
            result = await rig.finish(rig.host.send(rig.to, message, timeout=rig.forever))
        else:
            rig.spy.distrusts_repeats = "reconcile_unknown_send" in rig.account.channel.hooks
            id = await crash_in_send(rig, message, posted=route is Route.RECONCILED)
            await (self._person.restart_bot() if self._is_listening else rig.restart())
            result = await rig.outcome(id)
        if result.status is Status.UNKNOWN_AFTER_SEND:
            return None
        assert result.status is Status.SENT, f"A {route} send must arrive or be held. {result}"

        def find() -> ChatMessage | None:
            sent = rig.simulator.chats.find(self.conversation, result.receipt.primary_id or "")
            return sent if sent and sent.text != _DELTAS[0] else None

        await rig.expect(find, f"The {route} send never showed whole.")
        await rig.clock.settle()
        return find()


class Effect(ABC):
    """Something that a channel's hooks bring about by a send. List it in the suite's `effects`."""

    hooks: ClassVar[Collection[str]]
    """Those that achieve it. With them switched off, `is_achieved` must be false."""

    async def arrange(self, scene: Scene) -> None:  # noqa: B027
        """Prepare the scene, before the send."""

    @abstractmethod
    async def is_achieved(self, scene: Scene, sent: ChatMessage) -> bool:
        """Find out from the outside, as a person or a handler would."""


class EffectChecks:
    """The checks of the adapter's own `effects`, and of echoes."""

    effects: ClassVar[Sequence[Effect]] = ()
    """What the channel's `after_commit`, `after_send_success` and echo hooks achieve."""

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "effect" in metafunc.fixturenames:
            names = [type(effect).__name__ for effect in self.effects]
            metafunc.parametrize("effect", self.effects, ids=names)

    async def test_each_hook_with_effects_has_a_proof(self, rig: Rig) -> None:
        implemented = [hook for hook in _HOOKS if hook in rig.account.channel.hooks]
        claimed = {hook for effect in self.effects for hook in effect.hooks}
        assert claimed <= set(implemented), f"An effect's `hooks` must be among {implemented}."
        if unproved := [hook for hook in implemented if hook not in claimed]:
            not_tried(", ".join(unproved), "Add an `Effect` to the suite's `effects`.")

    @pytest.mark.parametrize("route", Route)
    async def test_an_effect_is_achieved(
        self, person: Person, effect: Effect, route: Route
    ) -> None:
        assert await _achieves(person, effect, route), (
            f"{type(effect).__name__} is not achieved by a {route} send."
        )

    async def test_an_effect_is_the_work_of_its_hooks(
        self, rig: Rig, person: Person, effect: Effect
    ) -> None:
        rig.spy.muted = effect.hooks
        assert not await _achieves(person, effect, Route.LIVE), (
            f"{type(effect).__name__} holds without {effect.hooks}, so it proves nothing of them."
        )

    async def test_no_own_message_starts_a_turn(self, rig: Rig, person: Person) -> None:
        await rig.serve_links()
        scene = Scene(person)
        await scene.listen()
        for route in Route:
            await scene._send(route)
        for message in filter(None, (sample(rig, kind) for kind in Kind)):
            await rig.deliver(message)
        await rig.deliver("same here")
        assert await scene.heard() == [], "The bot heard itself."
        await person.say("same here")
        assert await scene.heard() == ["same here"], "A person was taken for the bot's echo."


async def _achieves(person: Person, effect: Effect, route: Route) -> bool:
    scene = Scene(person)
    await person.rig.restart()
    await effect.arrange(scene)
    sent = await scene._send(route)
    if sent is None:
        pytest.skip(f"A {route} send is held.")
    return await effect.is_achieved(scene, sent)
