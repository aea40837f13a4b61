"""The payloads that are no message and no click: commands, reactions, membership and the rest."""

import hashlib

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Json, Sender

from . import mrkdwn, reactions
from .ids import is_direct

CREDENTIALS = (
    *("token", "action_token", "bot_access_token", "response_url", "response_urls"),
    *("assistant_thread", "interactivity"),
)
_NOBODY = "Slack"


def command(form: Json) -> Event:
    """Nobody else sees it, and it cannot be given in a thread."""
    is_group = not is_direct(form["channel_id"])
    return Event(
        # A trigger is unique to its command, and lets its bearer open a modal.
        id=f"command {_digest(form.get('trigger_id') or form)}",
        conversation=form["channel_id"],
        sender=Sender(form["user_id"], form.get("user_name", "")),
        text=f"{form['command']} {mrkdwn.as_typed(form.get('text'))}".strip(),
        is_group=is_group,
        is_command=True,
        is_private=is_group,
        raw=without_credentials(form),
    )


def read(name: str, about: Json, payload: Json, me: str | None) -> Event:
    """`about` is the inner event of `payload`, or else that itself."""
    event = _other(name, about, payload, me)
    match name, about:
        case "reaction_added" | "reaction_removed", {"item": {"channel": _, "ts": str(ts)}}:
            emoji, is_removal = reactions.emoji_of(about["reaction"]), name == "reaction_removed"
            return evolve(
                event, kind=EventKind.REACTION, text=emoji, message_id=ts, is_removal=is_removal
            )
        case "member_joined_channel" | "member_left_channel", {"user": str(user)}:
            member, is_removal = None if user == me else Sender(user), "left" in name
            return _membership(event, about.get("inviter") or user, member, is_removal)
        case "channel_left" | "group_left", _:
            return _membership(event, about.get("actor_id") or me or _NOBODY, None, True)
        case "agent_session_stopped", {"thread_ts": str(thread)}:
            return evolve(event, kind=EventKind.STOP, text="", thread=thread)
    return event


def without_credentials(value: Json) -> Json:
    if isinstance(value, dict):
        return {k: without_credentials(item) for k, item in value.items() if k not in CREDENTIALS}
    return list(map(without_credentials, value)) if isinstance(value, list) else value


def _other(name: str, about: Json, payload: Json, me: str | None) -> Event:
    channel = _id_in(about, "channel") or _id_in(about.get("item"), "channel")
    user = _id_in(about, "user")
    # A retry has the same event, in an envelope that may differ.
    identity = payload.get("event_id"), about
    return Event(
        id=f"{name} {_digest(identity)}",
        kind=EventKind.OTHER,
        conversation=channel or user or _NOBODY,
        sender=Sender(user or _NOBODY, is_verified=bool(user)),
        text=name,
        is_group=bool(channel and not is_direct(channel)),
        is_own=user is not None and user == me,
        sent_at=payload.get("event_time"),
        raw=without_credentials(about),
    )


def _membership(event: Event, by: str, member: Sender | None, is_removal: bool) -> Event:
    sender = Sender(by, is_verified=by != _NOBODY)
    event = evolve(event, kind=EventKind.MEMBERSHIP, text="", sender=sender, is_own=False)
    return evolve(event, member=member, is_removal=is_removal)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def _id_in(holder: Json, name: str) -> str | None:
    if isinstance(holder, dict):
        match holder.get(name) or holder.get(f"{name}_id"):
            case str(id) | {"id": str(id)}:
                return id
    return None
