import os
import random
import statistics

import pytest
from campaign import TROUBLES, Campaign, CampaignOnOneAccount

from msglife_postgres.testing import throwaway_store

ROUNDS = int(os.environ.get("MSGLIFE_ROUNDS", "1"))
LEASE = os.environ.get("MSGLIFE_LEASE", "3")
SEED = int(os.environ.get("MSGLIFE_SEED", "1"))

pytestmark = pytest.mark.timeout(180 * ROUNDS)


async def survive(kind, cluster, log):
    """Nothing is lost, repeated without a mark or out of order."""
    troubles = list(TROUBLES) * ROUNDS
    random.Random(SEED).shuffle(troubles)
    with throwaway_store(cluster.url) as store, log.open("w") as output:
        campaign = kind(cluster, f"{store}&lease={LEASE}", SEED)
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
    return campaign


async def test_three_hosts_share_many_accounts(cluster, tmp_path):
    await survive(Campaign, cluster, tmp_path / "hosts.log")


async def test_three_hosts_share_one_account_and_store_no_step_twice(cluster, tmp_path):
    campaign = await survive(CampaignOnOneAccount, cluster, tmp_path / "hosts.log")

    print(f"{len(campaign.steps_cut())} steps were cut and run again")
    assert not campaign.mistakes_in_steps()
