from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from msglife_core.sdk.store import Interest
from msglife_postgres.spread import spread

ACCOUNTS = [f"bot{number}" for number in range(30)]
ALL = dict.fromkeys(ACCOUNTS, Interest.SERVING)

accounts, hosts = st.sampled_from(ACCOUNTS[:12]), st.integers(1, 4)
interests = st.sampled_from([Interest.PASSING, Interest.DELIVERING, Interest.SERVING])
any_wants = st.dictionaries(hosts, st.dictionaries(accounts, interests))


def test_a_host_that_joins_takes_its_share_and_nothing_else_moves():
    two = spread({1: ALL, 2: ALL}, {})
    three = spread({1: ALL, 2: ALL, 3: ALL}, two)
    assert Counter(three.values()) == {1: 10, 2: 10, 3: 10}
    assert {three[name] for name in ACCOUNTS if three[name] != two[name]} == {3}


def test_only_the_accounts_of_a_host_that_left_move():
    three = spread({1: ALL, 2: ALL, 3: ALL}, {})
    kept = {account: host for account, host in three.items() if host != 2}
    two = spread({1: ALL, 3: ALL}, kept)
    assert Counter(two.values()) == {1: 15, 3: 15}
    assert kept.items() <= two.items()


def test_scripts_do_not_take_accounts_from_each_other():
    passing, owners = dict.fromkeys(ACCOUNTS, Interest.PASSING), dict.fromkeys(ACCOUNTS, 2)
    assert spread({1: passing, 2: passing}, owners) == owners


@settings(derandomize=True, deadline=None)
@given(any_wants, st.dictionaries(accounts, hosts), st.randoms(use_true_random=False))
def test_hosts_that_act_in_any_order_come_to_rest_with_those_that_want_most(wants, owners, chance):
    for _ in range(200):
        plan = spread(wants, owners)
        assert plan == spread(dict(reversed(wants.items())), dict(reversed(owners.items())))
        misplaced = [
            name for name in sorted({*plan, *owners}) if plan.get(name) != owners.get(name)
        ]
        if not misplaced:
            break
        account = chance.choice(misplaced)
        if owners.pop(account, None) is None:
            owners[account] = plan[account]
    assert not misplaced
    assert owners.keys() == {account for wanted in wants.values() for account in wanted}
    for account, host in owners.items():
        assert wants[host][account] == max(wanted.get(account, 0) for wanted in wants.values())
