"""No character that a writer meant is lost on the way through any channel, streamed or not."""

import html
import re
from functools import partial
from importlib import import_module

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msglife_core import Host, Markdown
from msglife_core._text.markdown import parse
from msglife_core.sdk import RichText
from msglife_core.sdk.text import find_urls

from .mutations import seeded
from .prose import prose, urls


def telegram(plugin, text):
    body = plugin("render").encode(text, mentions=False)
    return plugin("simulator._text").formatted(body.text, body.entities)[0]


def discord(plugin, text):
    return plugin("simulator").visible_text(plugin("render").to_markdown(text, False))


def slack(plugin, text):
    body = plugin("render").render(text, False)
    return plugin("simulator._content").read({"text": body.text, "blocks": body.blocks}).text


def googlechat(plugin, text):
    return plugin("simulator").read_markdown(plugin("render").to_markdown(text, False)).text


def matrix(plugin, text):
    content = plugin("render").to_content(text, False)
    if "formatted_body" not in content:
        return content["body"]
    tagless = re.sub("<[^>]*>", "", content["formatted_body"].replace("<br>", "\n"))
    return html.unescape(tagless).replace("\xa0", " ")


def teams(plugin, text):
    html = plugin("markup").to_markup(text, mentions=False).html
    return plugin("simulator._reading").views_of({"text": html, "textFormat": "xml"})[0].text


def whatsapp(plugin, text):
    return plugin("simulator._rules").as_shown(plugin("markup").encode(text))


def tlon(plugin, text):
    story = plugin("render").to_story(text, False)
    essay = {"content": story, "author": "~zod", "sent": 0, "blob": None}
    return plugin("simulator._marks").essay(essay, is_reply=True).text


def imessage(plugin, text):
    return plugin("render").encode(text).text


@pytest.fixture(
    params=[
        telegram,
        discord,
        slack,
        googlechat,
        teams,
        matrix,
        tlon,
        whatsapp,
        imessage,
        RichText.plain,
    ]
)
def read(request):
    """Encodes text, and returns what a reader sees. Raises if the platform would refuse it.

    LINE, Zalo, Nostr and the console have no encoder, and so get `plain`.
    """
    if request.param is RichText.plain:
        return RichText.plain
    package = pytest.importorskip(f"msglife_{request.param.__name__}").__name__
    return partial(request.param, lambda module: import_module(f"{package}.{module}"))


@settings(seeded, max_examples=400)
@given(prose())
def test_only_real_emphasis_is_taken_for_markup(written):
    text = parse(written.source)
    assert text.text == written.text
    assert tuple((s.style, text.text[s.start : s.end]) for s in text.spans) == written.emphasis


@seeded
@given(urls, st.sampled_from(["See {}.", "({})", "见{}，请填。", "「{}」", "{}!"]))
def test_a_bare_url_is_one_unit(url, around):
    text = around.format(url)
    assert [text[start:end] for start, end in find_urls(text)] == [url]


@seeded
@given(st.lists(st.sampled_from(["1", "2", "2", "4", "07", "1969"]), min_size=1, max_size=6))
def test_a_list_is_renumbered_only_if_it_is_all_ones(numbers):
    shown = range(1, len(numbers) + 1) if set(numbers) == {"1"} else numbers
    assert parse("".join(f"{n}. a\n" for n in numbers)).text == "\n".join(f"{n}. a" for n in shown)


@seeded
@given(prose())
def test_what_follows_a_prompt_is_shown_as_written(written):
    source = ">>> " + written.source.replace("\n\n", "\n")
    assert parse(source).text == source


@settings(seeded, max_examples=40)
@given(prose())
def test_prose_arrives_whole(read, written):
    assert read(parse(written.source)) == written.text
    assert read(RichText(written.source)) == written.source


@settings(seeded, max_examples=10)
@given(prose())
def test_every_prefix_of_a_stream_is_accepted_and_shows_its_words(read, written):
    for end in range(1, len(written.source) + 1):
        prefix = written.source[:end]
        assert list(filter(str.isalnum, read(parse(prefix)))) == list(filter(str.isalnum, prefix))


@pytest.fixture(scope="module")
def long_prose():
    examples = []
    settings(seeded, max_examples=60)(given(prose())(lambda written: examples.append(written)))()
    return "\n\n".join(e.source for e in examples), " ".join(e.text for e in examples).split()


async def deltas(source):
    for start in range(0, len(source), 7):
        yield source[start : start + 7]


# Matrix is missing because its simulator is a real homeserver.
@pytest.mark.parametrize(
    "name",
    [
        "Telegram",
        "Discord",
        "Slack",
        "GoogleChat",
        "Tlon",
        "IMessage",
        "Line",
        "Zalo",
        "Teams",
        "WhatsApp",
        "Nostr",
    ],
)
async def test_the_chat_shows_all_of_it_streamed_or_not(name, long_prose, tmp_path):
    source, words = long_prose
    module = pytest.importorskip(f"msglife_{name.lower()}.simulator")
    async with getattr(module, f"{name}Simulator")().running() as platform:
        chat = await platform.new_conversation()
        async with Host(tmp_path / "bot.db", {"bot": platform.account() | {"pace": False}}) as host:
            for content in (source, deltas(source)):
                (await host.send(f"bot:{chat}", Markdown(content))).raise_for_status()
        shown = platform.chats.texts(chat)
    assert " ".join(shown).split() == words * 2
