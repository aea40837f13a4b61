"""Slack's payloads as events. Socket Mode, HTTP and history all carry the same messages."""

import logging
from collections.abc import Iterable, Iterator
from zlib import crc32

from attrs import evolve, frozen

from msglife_core.sdk import Context, Event, EventKind, Json, Sender, read_events, words

from . import blocks, happenings, markers, mrkdwn
from .content import content_of
from .happenings import CREDENTIALS
from .ids import is_direct
from .payloads import LINK_ACTION
from .settings import Settings

log = logging.getLogger("msglife.slack")

_SPOKEN = (EventKind.MESSAGE, EventKind.EDIT, EventKind.CLICK)
_SLACKBOT = "USLACKBOT"


@frozen
class Outage:
    """A time in which the bot may have missed events."""

    since: float
    stopped_by: float
    """What was said before this may have been heard, in the wording that it had then."""


@frozen
class Reader:
    """Reads payloads for one account, with no call to Slack."""

    _settings: Settings
    _context: Context
    _bot_id: str | None = None

    def events_in(self, payload: Json) -> list[Event]:
        return read_events(self._read, [payload], secrets=CREDENTIALS)

    def missed(self, channel: str, page: Iterable[Json], outage: Outage) -> list[Event]:
        """What was said to the bot, or edited, during an outage, in a page of history."""

        def read(message: Json) -> Iterator[Event]:
            sent_at, edited_at = float(message["ts"]), float(message.get("edited", {}).get("ts", 0))
            if max(sent_at, edited_at) < outage.since:
                return
            if self.may_be_turn(event := self._message(channel, message, self.me)):
                if sent_at >= outage.since:
                    yield event
                if sent_at < outage.stopped_by and edited_at >= outage.since:
                    yield _as_edit(event)

        return read_events(read, page, secrets=CREDENTIALS)

    def is_addressed(self, event: Event) -> bool:
        if not event.is_group or event.is_command or not self._settings.require_mention:
            return True
        me, message = self.me, event.raw
        return message.get("type") == "app_mention" or (
            me is not None
            and (
                self._is_under_own_post(message)
                or mrkdwn.mentions(str(message.get("text")), me)
                or blocks.mention(message.get("blocks"), me)
            )
        )

    def may_be_turn(self, event: Event) -> bool:
        """Core also admits any click, and replies in the threads that it follows."""
        if event.is_own or event.kind not in _SPOKEN or not (event.text or event.media):
            return False
        return event.kind is EventKind.CLICK or bool(event.reply_to) or self.is_addressed(event)

    async def confirm_own(self, events: Iterable[Event]) -> None:
        """The echo of a post settles it, even when the call's answer was lost."""
        for event in events:
            if event.is_own and (marker := markers.marker_of(event.raw)):
                await self._context.confirm(event.conversation, marker, markers.as_sent(event.raw))

    @property
    def me(self) -> str | None:
        return self._context.identity.id if self._context.identity else None

    def _is_under_own_post(self, message: Json) -> bool:
        match message:
            case {"root": dict(root)}:
                return markers.is_by(root, self.me, self._bot_id)
            case {"parent_user_id": str(author)}:
                return author in (self.me, self._bot_id)
        return False

    def _read(self, payload: Json) -> Event | list[Event] | None:
        match payload:
            case {"type": "event_callback", "event": {"type": "message" | "app_mention"}}:
                return self._callback(payload)
            case {"type": "block_actions", "container": {"message_ts": _} as container}:
                message = {**payload.get("message", {}), **container}
                return self._clicks(payload, container["channel_id"], message)
            case {"type": "interactive_message"}:
                # The buttons of an attachment, from before there were blocks.
                message = {**payload.get("original_message", {}), **payload}
                return self._clicks(payload, payload["channel"]["id"], message)
            case {"type": "app_rate_limited"}:
                log.warning("Slack is dropping events of account %s.", self._context.account)
            case {"type": "event_callback", "event": {"type": str(kind)} as inner}:
                return happenings.read(kind, inner, payload, self._me_in(payload))
            case {"type": str(kind)}:
                return happenings.read(kind, payload, payload, self.me)
            case {"command": str()}:
                return happenings.command(payload)
        return None

    def _me_in(self, payload: Json) -> str | None:
        """A process that only takes webhooks has never asked Slack who the bot is."""
        bots = (grant["user_id"] for grant in payload.get("authorizations", ()) if grant["is_bot"])
        return self.me or next(bots, None)

    def _callback(self, payload: Json) -> Event | None:
        inner = payload["event"]
        match inner:
            case {"subtype": "message_replied"}:
                return None
            # The root of a thread is not removed, but replaced.
            case {"subtype": "message_deleted", "deleted_ts": ts} | {
                "subtype": "message_changed",
                "message": {"subtype": "tombstone", "ts": ts},
            }:
                previous = inner.get("previous_message") or {}
                return self._deletion(_string(inner["channel"]), _string(ts), previous)
        is_change = inner.get("subtype") == "message_changed"
        message = inner["message"] if is_change else inner
        event = self._message(_string(inner["channel"]), message, self._me_in(payload))
        if event.thread and event.is_group and self._settings.streams and not event.sender.is_bot:
            event = evolve(event, route=_recipient(event.sender.id, message, payload))
        if message.get("app_id", "") == payload.get("api_app_id"):
            event = evolve(event, is_own=True)
        if not is_change:
            return event
        if event.is_own or not _is_reworded(message, inner.get("previous_message", {})):
            return None
        return _as_edit(event)

    def _message(self, channel: str, message: Json, me: str | None) -> Event:
        ts, content = _string(message["ts"]), content_of(message)
        root = _root_of(message, ts)
        return Event(
            # Not `event_id`: a mention comes as two events, and history has no such id.
            id=f"{channel} {ts}",
            conversation=channel,
            sender=_sender(message),
            text=words.without_mention(content.text, me and f"<@{me}>"),
            message_id=ts,
            reply_to=root,
            quoted=content_of(message["root"]).text if "root" in message else "",
            thread=root or self._thread_begun_by(channel, ts),
            is_group=not is_direct(channel),
            is_own=markers.is_by(message, me, self._bot_id),
            media=content.media,
            origin=markers.origin_of(message),
            sent_at=float(ts),
            raw=_without_credentials(message),
        )

    def _deletion(self, channel: str, ts: str, previous: Json) -> Event | None:
        if markers.is_by(previous, self.me, self._bot_id):
            return None
        return Event(
            id=f"{channel} {ts} deleted",
            conversation=channel,
            sender=_sender(previous) if previous else Sender(""),
            kind=EventKind.DELETED,
            message_id=ts,
            thread=_root_of(previous, ts) or self._thread_begun_by(channel, ts),
            is_group=not is_direct(channel),
        )

    def _clicks(self, payload: Json, channel: str, message: Json) -> list[Event]:
        user, channel, ts = payload["user"], _string(channel), _string(message["message_ts"])
        # A message that only one person sees cannot be replied under.
        is_private = bool(message.get("is_ephemeral"))
        begun = None if is_private else self._thread_begun_by(channel, ts)

        def click(action: Json) -> Event:
            at = action.get("action_ts") or payload["action_ts"]
            return Event(
                id=f"{channel} {ts} {user['id']} {at}",
                conversation=channel,
                sender=Sender(_string(user["id"]), user.get("username") or user.get("name", "")),
                text=_value_of(action),
                kind=EventKind.CLICK,
                message_id=ts,
                thread=_root_of(message, ts) or begun,
                is_group=not is_direct(channel),
                is_private=is_private and not is_direct(channel),
                sent_at=float(at),
                raw=_without_credentials(payload),
            )

        actions = payload["actions"]
        return [click(a) for a in actions if not a.get("action_id", "").startswith(LINK_ACTION)]

    def _thread_begun_by(self, channel: str, ts: str) -> str | None:
        """Where the bot answers in the main line, that line is one conversation, with no thread."""
        if is_direct(channel):
            return ts if self._settings.thread_direct_messages else None
        return ts if self._settings.reply_in_thread else None


def _recipient(user: str, message: Json, payload: Json) -> Json:
    """Whom a stream in a channel is for. In Slack Connect, their team is not the app's."""
    team = message.get("user_team") or message.get("team") or payload.get("team_id")
    return {"recipient_user_id": user, "recipient_team_id": team} if team else None


def _root_of(message: Json, ts: str) -> str | None:
    """The message that this one is a reply under. A root names itself, once it has replies."""
    root = message.get("thread_ts") or message.get("root", {}).get("ts")
    return _string(root) if root and root != ts else None


def _is_reworded(message: Json, previous: Json) -> bool:
    """An unfurled link or a new reply "changes" a message too."""
    if "edited" not in message:
        return False
    if message.get("text") != previous.get("text"):
        return True
    is_new_edit = message["edited"] != previous.get("edited")
    return is_new_edit and content_of(message) != content_of(previous)


def _as_edit(event: Event) -> Event:
    """Its id is the same live and in history. Slack dates an edit only to the second."""
    checksum = crc32(ascii(event.raw.get("text")).encode())
    id = f"{event.id} {event.raw['edited'].get('ts')} {checksum:x}"
    return evolve(event, id=id, kind=EventKind.EDIT)


def _value_of(action: Json) -> str:
    """A button's value, or what was chosen in a menu or a picker, a line for each choice."""
    chosen = next((value for name, value in action.items() if name.startswith("selected_")), None)
    choices = chosen if isinstance(chosen, list) else [chosen or action.get("value")]
    values = (choice["value"] if isinstance(choice, dict) else choice for choice in choices)
    text = blocks.lines(map(str, filter(None, values))) or blocks.in_words(
        action.get("rich_text_value")
    )
    return _string(text or action.get("action_id") or action["name"])


def _string(value: Json) -> str:
    if not isinstance(value, str) or not value:
        raise TypeError(f"expected a string, not {type(value).__name__}")
    return value


def _sender(message: Json) -> Sender:
    id = _string(message.get("user") or message.get("bot_id") or _SLACKBOT)
    name = name_in(message.get("user_profile") or message.get("bot_profile") or {})
    is_bot = bool(message.get("bot_id")) or id == _SLACKBOT
    return Sender(id, name or message.get("username", ""), is_bot=is_bot)


def name_in(profile: Json) -> str:
    return str(profile.get("display_name") or profile.get("real_name") or profile.get("name") or "")


def _without_credentials(payload: Json) -> Json:
    """Only at the top. Further down is what people and other apps wrote, which stays whole."""
    return {name: value for name, value in payload.items() if name not in CREDENTIALS}
