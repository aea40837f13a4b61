"""A streaming assistant with a progress line, an Approve/Deny question and /stop.

    python examples/assistant.py

It talks on the console, or on whatever `msglife.toml` or the environment configures:

    MSGLIFE_TELEGRAM_TOKEN=... MSGLIFE_TELEGRAM_ALLOW_FROM=1001 python examples/assistant.py
"""

import asyncio
from collections.abc import AsyncIterator

from msglife_core import Host, Markdown, Turn


async def model(prompt: str) -> AsyncIterator[str]:
    """Stands in for your model's stream."""
    words = len(prompt.split())
    for word in f"You wrote **{words}** words. Say `deploy` and I will ask first.".split():
        await asyncio.sleep(0.1)
        yield f"{word} "


async def answer(turn: Turn) -> str | Markdown:
    if turn.text.startswith("/stop"):
        return "Stopped."
    if "deploy" in turn.text:
        choice = await turn.ask("Deploy to production?", ["Approve", "Deny"])
        # A rerun gets the same choice, so make the deploy itself idempotent on `turn.id`.
        return "Deployed." if choice == "Approve" else "Left as it is."
    await turn.status("Thinking…")
    await asyncio.sleep(1)
    return Markdown(model(turn.text))


async def main() -> None:
    async with Host.from_config() as host:
        await host.serve(answer, interrupt="/stop")


if __name__ == "__main__":
    asyncio.run(main())
