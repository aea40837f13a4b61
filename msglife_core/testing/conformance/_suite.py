"""The class that an adapter's tests inherit from."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import ClassVar

import pytest

from ...sdk.simulator import Simulator
from .._clock import FakeClock
from ._abilities import require_abilities
from ._catching_up import CatchingUpChecks
from ._commands_in_time import CommandTimingChecks
from ._content import ContentChecks
from ._continuity import ContinuityChecks
from ._doubt import DoubtChecks
from ._effects import EffectChecks
from ._events import EventChecks
from ._guarantee import Guarantee, Ledger
from ._happenings import HappeningChecks
from ._inbound import InboundChecks
from ._interactions import InteractionChecks
from ._native_previews import NativePreviewChecks
from ._operations import OperationChecks
from ._person import Person
from ._places import PlaceChecks
from ._private import PrivateReplyChecks
from ._refusals import RefusalChecks
from ._rig import Rig
from ._timing import TimingChecks
from ._varied_doubt import VariedDoubtChecks


@pytest.mark.anyio
class ConformanceSuite(
    ContentChecks,
    OperationChecks,
    PlaceChecks,
    RefusalChecks,
    TimingChecks,
    DoubtChecks,
    VariedDoubtChecks,
    InboundChecks,
    EventChecks,
    InteractionChecks,
    CommandTimingChecks,
    HappeningChecks,
    PrivateReplyChecks,
    NativePreviewChecks,
    ContinuityChecks,
    CatchingUpChecks,
    EffectChecks,
):
    """Subclass it as `TestSomething`, with a `simulator` fixture.

    What the channel declares is exercised, and what it does not declare must be refused.
    """

    guarantee: ClassVar[Guarantee | None] = None
    """If set, an outcome that breaks this guarantee fails."""

    @pytest.fixture
    def simulator(self, clock: FakeClock) -> Simulator:
        raise NotImplementedError(f"{type(self).__name__} needs a `simulator` fixture.")

    @pytest.fixture
    async def rig(
        self, request: pytest.FixtureRequest, simulator: Simulator, clock: FakeClock, tmp_path: Path
    ) -> AsyncIterator[Rig]:
        require_abilities(request, simulator)
        # Meeting the person starts a host of its own.
        with_host = "person" not in request.fixturenames
        async with Rig(simulator, clock, tmp_path).running(with_host=with_host) as rig:
            yield rig

    @pytest.fixture
    def ledger(self, request: pytest.FixtureRequest) -> Ledger:
        return Ledger(self.guarantee, request.node.user_properties)

    @pytest.fixture
    async def person(self, rig: Rig) -> Person:
        return Person(rig)
