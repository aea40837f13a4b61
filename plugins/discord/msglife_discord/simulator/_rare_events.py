"""Discord's rarer dispatches, each with the event that a handler is to get for it."""

from collections.abc import Iterator
from functools import partial

from msglife_core.sdk import Event, EventKind, Media, Sender

from ._guild import Channel
from ._platform import Platform

_JOINED_SERVER = 7
_FORM_SUBMITTED = 5
_ON_A_MESSAGE = 3
_SUBCOMMAND, _STRING, _INTEGER = 1, 3, 4


def rare_events(platform: Platform, channel: Channel) -> Iterator[Event]:
    guild, messages, interactions = platform.guild, platform.messages, platform.interactions
    person, nobody = Sender(guild.person["id"]), Sender("Discord", is_verified=False)
    here = partial(Event, id="", conversation=channel.id, sender=person, is_group=True)
    said = messages.post(channel, guild.person, {"content": "chatter"}, [("notes.txt", b"notes")])

    messages.pin(channel, said.id)
    yield here(kind=EventKind.OTHER, text="MESSAGE_CREATE")
    messages.notify(channel, _JOINED_SERVER)
    yield here(kind=EventKind.MEMBERSHIP, member=person)
    messages.react(channel, said.id, guild.person, "wave:51", remove=False)
    yield here(kind=EventKind.REACTION, text=":wave:", message_id=said.id)
    platform.gateway.publish("CHANNEL_UPDATE", guild.describe_channel(channel))
    yield here(kind=EventKind.OTHER, text="CHANNEL_UPDATE", sender=nobody)

    interactions.begin(channel, {"custom_id": "form", "components": []}, type=_FORM_SUBMITTED)
    yield here(kind=EventKind.OTHER, text="INTERACTION_CREATE")
    command = partial(here, is_command=True, is_private=True)
    options = [
        {"type": _INTEGER, "name": "cups", "value": 2},
        {"type": _STRING, "name": "blend", "value": "oolong"},
    ]
    tea = {"type": _SUBCOMMAND, "name": "tea", "options": options}
    interactions.begin(channel, {"type": 1, "name": "order", "options": [tea]})
    yield command(text="/order tea 2 oolong")
    target = {"target_id": said.id, "resolved": {"messages": {said.id: messages.describe(said)}}}
    interactions.begin(channel, {"type": _ON_A_MESSAGE, "name": "Explain", **target})
    yield command(text="/Explain", quoted="chatter", media=(Media(None, "notes.txt"),))
