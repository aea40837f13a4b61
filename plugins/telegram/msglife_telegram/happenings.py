"""The updates in which nobody writes to the bot: reactions, membership, stops and the rest."""

import hashlib
from collections.abc import Collection, Iterator

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Identity, Json, Sender

from .descriptions import name_of
from .kinds import NOTICES

_UPDATES = {
    EventKind.REACTION: ["message_reaction"],
    EventKind.MEMBERSHIP: ["my_chat_member"],
    EventKind.OTHER: """
        business_connection business_message edited_business_message deleted_business_messages
        guest_message message_reaction_count inline_query chosen_inline_result shipping_query
        pre_checkout_query purchased_paid_media poll poll_answer my_chat_member chat_member
        chat_join_request chat_boost removed_chat_boost managed_bot subscription
    """.split(),  # noqa: SIM905
}
_NOBODY = "Telegram"


def updates_for(kinds: Collection[EventKind]) -> list[str]:
    """What to subscribe to, for these kinds of event."""
    return sorted({name for kind in kinds for name in _UPDATES.get(kind, ())})


def read(update: Json) -> list[Event]:
    """For an update that holds no message, and no click on one."""
    (name,) = update.keys() - {"update_id"}
    about = update[name]
    event = _other(name, about, update)
    match name:
        case "stopped_message_generation":
            thread = about.get("message_thread_id")
            # Drafts show only in private chats, whose id is their person's.
            return [
                evolve(
                    event,
                    kind=EventKind.STOP,
                    sender=sender_from(about["chat"]),
                    text=str(about["draft_id"]),
                    thread=thread and str(thread),
                )
            ]
        case "message_reaction":
            return list(_reactions(event, about)) or [event]
        case "my_chat_member":
            was_in, is_in = (_is_in(about[f"{when}_chat_member"]) for when in ("old", "new"))
            if was_in != is_in:
                return [evolve(event, kind=EventKind.MEMBERSHIP, text="", is_removal=was_in)]
    return [event]


def in_notice(empty: Event, message: Json, bot: Identity | None) -> list[Event]:
    """What a service message tells. `empty` is its event, which has no content."""
    left = message.get("left_chat_member")
    if members := [left] if left else message.get("new_chat_members"):
        change = evolve(empty, kind=EventKind.MEMBERSHIP, is_removal=bool(left))
        # The bot's own comes as `my_chat_member` too.
        others = [sender_from(m) for m in members if not bot or str(m["id"]) != bot.id]
        return [evolve(change, id=f"{empty.id}:{m.id}", member=m) for m in others] or [empty]
    name = next((name for name in message if name in NOTICES), None)
    return [evolve(empty, kind=EventKind.OTHER, text=name) if name else empty]


def sender_from(peer: Json) -> Sender:
    return Sender(str(peer["id"]), name_of(peer), peer.get("is_bot", False))


def _other(name: str, about: Json, update: Json) -> Event:
    who = next(filter(None, map(about.get, ("from", "user", "actor_chat", "voter_chat"))), None)
    # The id of a business or a guest chat can be that of another chat, which the bot is in.
    is_foreign = "business" in name or name == "guest_message"
    chat = None if is_foreign else about.get("chat")
    return Event(
        # An update's id starts anew after an idle week, and may then repeat.
        id=f"{name}:{hashlib.sha256(ascii(update).encode()).hexdigest()[:32]}",
        kind=EventKind.OTHER,
        conversation=str((chat or who or {"id": _NOBODY})["id"]),
        sender=sender_from(who) if who else Sender(_NOBODY, is_verified=False),
        text=name,
        is_group=chat is not None and chat["type"] != "private",
        sent_at=about.get("date"),
        raw=update,
    )


def _reactions(event: Event, about: Json) -> Iterator[Event]:
    old, new = ([_emoji(each) for each in about[f"{when}_reaction"]] for when in ("old", "new"))
    event = evolve(event, kind=EventKind.REACTION, message_id=str(about["message_id"]))
    for emoji in (*old, *new):
        if (emoji in old) != (emoji in new):
            yield evolve(event, id=f"{event.id}:{emoji}", text=emoji, is_removal=emoji in old)


def _emoji(reaction: Json) -> str:
    return reaction.get("emoji") or f":{reaction.get('custom_emoji_id') or reaction['type']}:"


def _is_in(member: Json) -> bool:
    """In a private chat, a bot that is blocked is `kicked`."""
    return member["status"] not in ("left", "kicked") and member.get("is_member", True)
