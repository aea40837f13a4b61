"""The Web API's methods. Each takes its arguments and returns its result, or raises `Refusal`."""

import re
from collections.abc import Callable

from msglife_core.sdk import Json
from msglife_core.sdk.simulator import ChatMessage
from msglife_core.sdk.simulator.http import HttpSimulator

from ._content import Content, Refusal, is_true, read
from ._events import APP, BOT_USER, TEAM, Events
from ._streams import Streams
from ._workspace import BOT, DISGUISED_BOT, Workspace

_LONGEST_TEXT = 4000
_TRUNCATED_AT = 40_000
_DISGUISES = {"username", "icon_emoji", "icon_url"}
_CONVERSATION_TYPES = {"C": "public_channel", "G": "private_channel", "D": "im"}
_NOT_KEPT = ("token", "channel", "thread_ts", "ts")


class Methods:
    """The Web API's methods. Each returns its answer or raises `Refusal`."""

    def __init__(self, simulator: HttpSimulator, workspace: Workspace, events: Events) -> None:
        self.keeps_metadata = True
        """False drops it with only a warning, as Slack does with metadata that it finds invalid."""
        self.page_size = 999
        """Some apps get only 15 messages a page."""
        self.history_lag: float = 0
        """Seconds before history shows a message."""
        self.share_delay: float = 0
        """Seconds between a completed upload and its message. With `math.inf` it never comes."""
        self._simulator = simulator
        self._workspace = workspace
        self._events = events
        self.streams = Streams(simulator, workspace)
        self.by_name: dict[str, Callable[[Json], Json]] = {
            "auth.test": self._auth_test,
            "apps.connections.open": self._open_connection,
            "chat.postMessage": self._post_message,
            "chat.postEphemeral": self._post_ephemeral,
            "chat.update": self._update,
            "chat.delete": self._delete,
            "reactions.add": self._add_reaction,
            "conversations.open": self._open_conversation,
            "conversations.history": self._history,
            "conversations.replies": self._replies,
            "files.getUploadURLExternal": self._get_upload_url,
            "files.completeUploadExternal": self._complete_upload,
            "files.info": self._file_info,
            "users.info": self._user_info,
            "users.conversations": self._conversations,
            **self.streams.by_name,
        }

    def _auth_test(self, arguments: Json) -> Json:
        return {"user": "msglife", "user_id": BOT_USER, "bot_id": BOT["bot_id"], "team_id": TEAM}

    def _open_connection(self, arguments: Json) -> Json:
        base = self._simulator.url.replace("http", "ws", 1)
        return {"url": f"{base}/link/?ticket={self._events.new_ticket()}&app_id={APP}"}

    def _open_conversation(self, arguments: Json) -> Json:
        if not re.fullmatch(r"[UW]\w+", arguments["users"]):
            raise Refusal("user_not_found")
        if arguments["users"] in self._workspace.deactivated:
            raise Refusal("user_disabled")
        return {"channel": {"id": self._workspace.direct_channel(arguments["users"])}}

    def _user_info(self, arguments: Json) -> Json:
        if (name := self._workspace.names.get(arguments["user"])) is None:
            raise Refusal("user_not_found")
        # A display name is optional.
        return {
            "user": {"id": arguments["user"], "profile": {"display_name": "", "real_name": name}}
        }

    def _conversations(self, arguments: Json) -> Json:
        types = arguments["types"].split(",")
        ids = [
            channel.id
            for channel in self._workspace.channels.values()
            if channel.is_member and _CONVERSATION_TYPES[channel.id[0]] in types
        ]
        span, more = self._span(ids, arguments)
        return {"channels": [{"id": id} for id in ids[span]], **more}

    def _post_message(self, arguments: Json) -> Json:
        channel = arguments["channel"]
        if channel[:1] in ("U", "W"):
            channel = self._workspace.direct_channel(channel)
        self._workspace.channel(channel)
        fields, warnings = _kept(arguments), {}
        if "metadata" in fields:
            _check_metadata(fields["metadata"])
            if not self.keeps_metadata:
                del fields["metadata"]
                warnings = {"warning": "invalid_metadata_schema"}
        author = BOT
        if fields.keys() & _DISGUISES:
            author, fields["subtype"] = DISGUISED_BOT, "bot_message"
        text = fields.get("text", "")[:_TRUNCATED_AT]
        starts = [0] if fields.get("blocks") or not text else range(0, len(text), _LONGEST_TEXT)
        # A long text becomes several messages, and the answer names only the last.
        for start in starts:
            piece = fields | {"text": text[start : start + _LONGEST_TEXT]}
            thread = arguments.get("thread_ts")
            message = self._workspace.post(channel, author, piece, read(piece), thread)
        return {"channel": channel, "ts": message.id, "message": message.wire, **warnings}

    def _post_ephemeral(self, arguments: Json) -> Json:
        channel, user = self._workspace.channel(arguments["channel"]), arguments["user"]
        fields, thread = _kept(arguments), arguments.get("thread_ts")
        message = self._workspace.post(channel, BOT, fields, read(fields), thread, user)
        self._simulator.toasts.append((user, message.text))
        return {"message_ts": message.id}

    def _update(self, arguments: Json) -> Json:
        message = self._own_message(arguments, "cant_update_message")
        fields = _kept(arguments)
        if len(fields.get("text", "").encode()) > _LONGEST_TEXT:
            raise Refusal("msg_too_long")
        # An update has no `mrkdwn` argument.
        content = read(fields | {"mrkdwn": True}, default_parse="client")
        self._workspace.change(message, {"blocks": []} | fields, content)
        return {"channel": message.conversation, "ts": message.id, "message": message.wire}

    def _delete(self, arguments: Json) -> Json:
        message = self._own_message(arguments, "cant_delete_message")
        self._workspace.delete(message)
        return {"channel": message.conversation, "ts": message.id}

    def _own_message(self, arguments: Json, otherwise: str) -> ChatMessage:
        channel = self._workspace.channel(arguments["channel"])
        message = self._workspace.message(channel, arguments["ts"])
        if not message.from_bot:
            raise Refusal(otherwise)
        if self.streams.is_open(message):
            raise Refusal("streaming_state_conflict")
        return message

    def _add_reaction(self, arguments: Json) -> Json:
        channel, name = self._workspace.channel(arguments["channel"]), arguments["name"]
        message = self._workspace.message(channel, arguments["timestamp"])
        if not re.fullmatch(r"[a-z0-9_+'-]+(::skin-tone-[2-6])?", name):
            raise Refusal("invalid_name")
        if name in message.reactions:
            raise Refusal("already_reacted")
        message.reactions.append(name)
        item = {"type": "message", "channel": message.conversation, "ts": message.id}
        added = {"type": "reaction_added", "user": BOT_USER, "reaction": name, "item": item}
        self._events.emit(added | {"event_ts": self._workspace.new_ts()})
        return {}

    def _history(self, arguments: Json) -> Json:
        shown = [m for m in reversed(self._since(arguments)) if not m.thread or "root" in m.wire]
        return self._page(shown, arguments)

    def _replies(self, arguments: Json) -> Json:
        recent = self._since(arguments)
        root = self._workspace.root(arguments["channel"], arguments["ts"])
        return self._page([root, *(m for m in recent if m.thread == root.id)], arguments)

    def _since(self, arguments: Json) -> list[ChatMessage]:
        channel = self._workspace.channel(arguments["channel"], writing=False)
        oldest = float(arguments.get("oldest", 0))
        newest = self._simulator.clock.now() - self.history_lag
        history = [m for m in self._simulator.chats.history(channel) if not m.only_for]
        return [m for m in history if not m.deleted and oldest < float(m.id) and m.at <= newest]

    def _page(self, messages: list[ChatMessage], arguments: Json) -> Json:
        span, more = self._span([message.id for message in messages], arguments)
        page = [dict(message.wire) for message in messages[span]]
        if not is_true(arguments.get("include_all_metadata")):
            for wire in page:
                if "metadata" in wire:
                    wire["metadata"] = {"event_type": wire["metadata"]["event_type"]}
        return {"messages": page, "has_more": bool(more), **more}

    def _span(self, ids: list[str], arguments: Json) -> tuple[slice, Json]:
        """The page that was asked for, and the fields that lead to the next."""
        if (cursor := arguments.get("cursor")) and cursor not in ids:
            raise Refusal("invalid_cursor")
        start = ids.index(cursor) if cursor else 0
        end = start + min(int(arguments.get("limit", 100)), self.page_size)
        more = {"response_metadata": {"next_cursor": ids[end]}} if end < len(ids) else {}
        return slice(start, end), more

    def _get_upload_url(self, arguments: Json) -> Json:
        if (size := int(arguments["length"])) < 1:
            raise Refusal("invalid_arguments")
        file = self._workspace.add_file(arguments["filename"], size, self._simulator.url)
        return {"file_id": file.id, "upload_url": f"{self._simulator.url}/upload/v1/{file.id}"}

    def _complete_upload(self, arguments: Json) -> Json:
        channel, thread = (
            self._workspace.channel(arguments["channel_id"]),
            arguments.get("thread_ts"),
        )
        found = [self._workspace.files.get(entry["id"]) for entry in arguments["files"]]
        files = [file for file in found if file and file.content and not file.is_complete]
        if len(files) < len(found):
            raise Refusal("file_not_found")
        if thread:
            self._workspace.root(channel, thread)
        # A comment displaces the blocks, and metadata is not taken at all.
        comment = arguments.get("initial_comment")
        fields = {"text": comment} if comment else {"text": "", "blocks": arguments.get("blocks")}
        fields |= {"subtype": "file_share", "files": [file.wire for file in files]}
        content = read(fields)
        for file in files:
            file.is_complete = True
        self._simulator.tasks.start_soon(self._share, channel, fields, content, thread)
        return {"files": [{"id": file.id, "title": file.name} for file in files]}

    async def _share(
        self, channel: str, fields: Json, content: Content, thread: str | None
    ) -> None:
        if self.share_delay:
            await self._simulator.clock.sleep(self.share_delay)
        self._workspace.post(channel, BOT, fields, content, thread)

    def _file_info(self, arguments: Json) -> Json:
        file = self._workspace.files.get(arguments["file"])
        if not file or not file.is_complete:
            raise Refusal("file_not_found")
        shares: dict[str, Json] = {}
        for channel, places in file.shares.items():
            shares.setdefault("public" if channel[0] == "C" else "private", {})[channel] = places
        return {"file": file.wire | {"shares": shares}}


def _kept(arguments: Json) -> dict[str, Json]:
    if not any(map(arguments.get, ("text", "blocks", "attachments"))):
        raise Refusal("no_text")
    return {name: value for name, value in arguments.items() if name not in _NOT_KEPT}


def _check_metadata(metadata: Json) -> None:
    match metadata:
        case {"event_type": str(kind), "event_payload": dict()} if re.fullmatch(r"\w+", kind):
            return
    raise Refusal("invalid_metadata_format")
