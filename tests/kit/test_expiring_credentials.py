"""Access tokens and signing keys: what calls that come together wait for."""

import asyncio
from types import SimpleNamespace

import pytest

from msglife_core.sdk import AccessTokens, FailureKind, PlatformError, SigningKeys, not_posted


@pytest.fixture
def context(clock):
    return SimpleNamespace(clock=clock, conceal=lambda secret, is_brief: None)


def answering(*answers):
    """A sign-in or a fetch that gives each in turn. It raises an error, and awaits a future."""
    left = list(answers)

    async def answer(context):
        await asyncio.sleep(0)
        if isinstance(given := left.pop(0), Exception):
            raise given
        return await given if isinstance(given, asyncio.Future) else given

    return answer


async def test_calls_that_come_together_share_one_sign_in(context):
    tokens = AccessTokens(answering(("first", 3600)), timeout=60)

    assert await asyncio.gather(*(tokens.current(context) for _ in range(3))) == ["first"] * 3


async def test_a_sign_in_that_hangs_has_posted_nothing(context):
    tokens = AccessTokens(answering(asyncio.Future()), timeout=0.01)

    with pytest.raises(PlatformError) as caught:
        await tokens.current(context)
    assert (caught.value.failure.kind, caught.value.failure.posted) == ("transient", "no")


async def test_a_token_outlasts_an_outage_but_not_a_refused_credential(context, clock):
    refused = not_posted("wrong", FailureKind.AUTH)
    tokens = AccessTokens(answering(("first", 3600), not_posted("down"), refused), timeout=60)
    await tokens.current(context)

    clock.jump(3400)
    assert [await tokens.current(context) for _ in range(2)] == ["first"] * 2
    clock.jump(31)
    with pytest.raises(PlatformError, match="wrong"):
        await tokens.current(context)


async def test_only_the_refusal_of_a_new_token_blames_the_credential(context, clock):
    tokens = AccessTokens(answering(("first", 3600), ("second", 3600), ("third", 3600)), timeout=60)
    await tokens.current(context)
    clock.jump(61)

    for _ in range(2):
        with pytest.raises(PlatformError, match="will be renewed"):
            tokens.note_refusal("first", context)
        assert await tokens.current(context) == "second"
    tokens.note_refusal("second", context)
    assert await tokens.current(context) == "third"


async def test_a_known_key_does_not_wait_for_anothers_fetch(context, clock):
    slow = asyncio.Future()
    keys = SigningKeys(answering({"a": "old"}, slow), trusted_for=86400)
    await keys.find("a", context)
    clock.jump(3601)
    fetching = asyncio.create_task(keys.find("b", context))
    await asyncio.sleep(0)

    assert await keys.find("a", context) == "old"
    slow.set_result({"b": "new"})
    assert (await fetching, await keys.find("a", context)) == ("new", None)
