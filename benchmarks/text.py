"""Parsing and splitting Markdown for Telegram, beside markdown-it's own parse."""

import random

from markdown_it import MarkdownIt

from msglife_core import Markdown

from .common import Figures, host_for, latency_ms, median_ms

_WORDS = ("the", "quick", "brown", "fox", "jumps", "over", "café", "deliver", "message", "茶")

# What costs a parser most: markup that opens and never closes, and nothing but markup.
_HOSTILE = (
    "![",
    "[",
    "[a](",
    "[`",
    "` `` ",
    "$a ",
    "$$a\n\n",
    "\\[\n",
    "C:\\\\[",
    "*a ",
    "*a* ",
    "*_",
    "- a\n",
)


def _document(characters: int) -> str:
    """Paragraphs, headings, lists, code and tables, about as a model mixes them."""
    choose = random.Random(1)

    def words(count: int) -> str:
        return " ".join(choose.choices(_WORDS, k=count))

    def sentence() -> str:
        markup = ("", "", f" **{words(2)}**", " `x_1`", f" [{words(2)}](https://example.org/a)")
        return f"{words(choose.randint(4, 12))}{choose.choice(markup)}."

    kinds = [
        lambda: " ".join(sentence() for _ in range(4)),
        lambda: f"## {words(3)}",
        lambda: "\n".join(f"- {sentence()}" for _ in range(4)),
        lambda: "\n".join(["```py", *(f"    x = {words(3)}" for _ in range(15)), "```"]),
        lambda: "\n".join(["|a|b|", "|-|-|", *(f"|{words(2)}|{sentence()}|" for _ in range(5))]),
    ]
    blocks: list[str] = []
    while characters > 0:
        blocks.append(choose.choices(kinds, (10, 2, 4, 3, 1))[0]())
        characters -= len(blocks[-1]) + 2
    return "\n\n".join(blocks)


async def splitting(url: str) -> Figures:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    large, tenth, short = _document(10**6), _document(10**5), _document(600)
    async with host_for(url) as host, host.sending("telegram:1", dry_run=True) as sending:

        async def ours(source: str, times: int) -> float:
            return await latency_ms(lambda _: sending.render(Markdown(source)), times)

        async def slowest(characters: int) -> float:
            return max([await ours(unit * (characters // len(unit)), 1) for unit in _HOSTILE])

        return {
            "markdown_it_ms": median_ms(lambda: parser.parse(large), 3),
            "ms": await ours(large, 3),
            "tenth_ms": await ours(tenth, 10),
            "short_markdown_it_ms": median_ms(lambda: parser.parse(short), 300),
            "short_ms": await ours(short, 300),
            "hostile_60_kb_ms": await slowest(60_000),
            "hostile_1_mb_ms": await slowest(10**6),
        }
