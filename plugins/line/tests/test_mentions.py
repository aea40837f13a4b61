import pytest

from msglife_core import Markdown, Message
from msglife_core.sdk import Sender
from msglife_line.simulator import PERSON

ADA = Sender(PERSON, "Ada")


@pytest.fixture
async def group(line):
    return await line.new_group()


async def test_braces_stay_text_beside_a_mention(line, host, group):
    source = "{m0} {{x} **@Ada**}\n\n> [a{b}](https://example.org/c) 😀 @Ada"
    await host.send(f"bot:{group}", Message(Markdown(source), mentions=[ADA]))

    (shown,) = line.chats.from_bot(group)
    assert shown.text == "{m0} {{x} @" + PERSON + "}\n\n> a{b} (https://example.org/c) 😀 @Ada"
    assert shown.mentioned == {PERSON}


async def test_more_people_than_a_message_takes_are_all_mentioned(line, host, group):
    people = [f"U{number:032x}" for number in range(25)]
    await host.send(f"bot:{group}", Message("Lunch", mentions=people))

    assert {id for shown in line.chats.from_bot(group) for id in shown.mentioned} == set(people)


async def test_where_line_allows_no_mention_the_name_is_plain_text(line, host, group, chat):
    line.outsiders.add(PERSON)
    for conversation in (group, chat):
        await host.send(f"bot:{conversation}", Message("Thanks, @Ada {1}", mentions=[ADA]))
        assert line.chats.texts(conversation) == ["Thanks, @Ada {1}"]
