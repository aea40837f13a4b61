import inspect
import re

import pytest

from msglife_core.testing import ConformanceSuite
from msglife_core.testing.conformance._guarantee import Ledger
from msglife_core.testing.conformance._person import Person
from msglife_core.testing.conformance._rig import Rig


@pytest.fixture
def caught(clock, tmp_path, caplog):
    """Run one check against a fake chat, and require that it fails with `complaint`."""

    async def run(chat, check, complaint, *, guarantee=None, patience=Rig.patience, **given):
        class Hasty(Rig):
            """Is quick to give up only the wait that should fail. The others need their time."""

            async def expect(self, predicate, said, **options):
                self.patience = patience if re.search(complaint or "", said) else Rig.patience
                try:
                    await super().expect(predicate, said, **options)
                finally:
                    self.patience = Rig.patience

        async with Hasty(chat, clock, tmp_path).running() as rig:
            ledger = Ledger(guarantee, [])
            fixtures = {"rig": rig, "ledger": ledger, "person": Person(rig), "caplog": caplog}
            wanted = {n: fixtures[n] for n in inspect.signature(check).parameters if n in fixtures}
            with pytest.raises(AssertionError, match=complaint):
                await check(ConformanceSuite(), **wanted, **given)

    return run
