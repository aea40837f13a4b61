"""The handlers that a campaign kills. Like a model, they never word an answer the same twice."""

import secrets
from collections.abc import AsyncIterator

import anyio

from msglife_core import Turn


async def answer(turn: Turn) -> str | list[str]:
    word = turn.text.split()[-1]
    if not word.isdigit():
        return f"ready {word}"
    await anyio.sleep(secrets.randbelow(20) / 1000)
    wording = secrets.token_hex(4)
    parts = 2 if int(word) % 3 == 0 else 1
    return [f"answer {word} as {wording} part {n + 1} of {parts} done" for n in range(parts)]


async def stream(turn: Turn) -> AsyncIterator[str] | str:
    word = turn.text.split()[-1]
    return _deltas(word) if word.isdigit() else f"ready {word}"


async def _deltas(number: str) -> AsyncIterator[str]:
    for delta in (f"answer {number}", f" as {secrets.token_hex(4)}", " part 1 of 1"):
        yield delta
        await anyio.sleep(secrets.randbelow(60) / 1000)
    yield " done"
