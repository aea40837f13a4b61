import os
import random
import statistics

import pytest
from campaign import TROUBLES, Campaign

from msglife_postgres.testing import throwaway_store

ROUNDS = int(os.environ.get("MSGLIFE_ROUNDS", "1"))
LEASE = os.environ.get("MSGLIFE_LEASE", "3")


@pytest.mark.timeout(180 * ROUNDS)
async def test_three_hosts_lose_nothing_repeat_nothing_unmarked_and_keep_order(cluster, tmp_path):
    troubles = list(TROUBLES) * ROUNDS
    random.Random(1).shuffle(troubles)
    log = tmp_path / "hosts.log"
    with throwaway_store(cluster.url) as store, log.open("w") as output:
        campaign = Campaign(cluster, f"{store}&lease={LEASE}", seed=1)
        try:
            report = await campaign.run(troubles, output)
        except BaseException:
            print(log.read_text()[-5000:])
            raise

    print(f"\n{str(report).replace('kills', 'troubles', 1)}")
    for trouble, seconds in campaign.takeovers.items():
        middle, longest = statistics.median(seconds), max(seconds)
        print(f"takeover after {trouble}: median {middle:.2f} s, longest {longest:.2f} s")
    assert not report.findings
    assert report.questions > len(troubles)
    assert "Traceback" not in log.read_text()
