"""Streamed messages and agents' sessions."""

import re
from collections.abc import Callable

from attrs import Factory, define

from msglife_core.sdk import Json
from msglife_core.sdk.simulator import ChatMessage, Simulator

from ._content import Content, Refusal
from ._workspace import BOT, Workspace

_LONGEST_MARKDOWN = 12_000
_STATUSES = ("processing", "active", "suspended", "closed")
_TASK_STATUSES = ("pending", "in_progress", "complete", "error")
_PING = re.compile(r"<[@!][^<>]+>|(?<!\w)@(?:here|channel|everyone)\b")
_MARKUP = re.compile(r"\\([!-/:-@\[-`{-~])|```\n?|\n```|[*`]|~~")


@define
class Stream:
    """A message that takes appends until it is stopped, or Slack ends it."""

    message: ChatMessage
    ends_at: float
    takes_chunks: bool
    markdown: str = ""
    tasks: dict[str, tuple[str, str]] = Factory(dict)
    """Each card's title and status."""
    is_stopped_by_user: bool = False


class Streams:
    """The methods of streams and sessions. Each returns its answer or raises `Refusal`."""

    def __init__(self, simulator: Simulator, workspace: Workspace) -> None:
        self.lasts: float = 300
        """Seconds after which Slack ends a stream, however busy it is."""
        self.by_message: dict[tuple[str, str], Stream] = {}
        self._simulator = simulator
        self._workspace = workspace
        self.by_name: dict[str, Callable[[Json], Json]] = {
            "chat.startStream": self._start,
            "chat.appendStream": self._append,
            "chat.stopStream": self._stop,
            "agents.sessions.setStatus": self._set_status,
        }

    def is_open(self, message: ChatMessage) -> bool:
        stream = self.by_message.get((message.conversation, message.id))
        return stream is not None and self._simulator.clock.now() < stream.ends_at

    def stop_for_user(self, channel: str, thread: str) -> None:
        for stream in self.by_message.values():
            message = stream.message
            if (message.conversation, message.thread) == (channel, thread) and self.is_open(
                message
            ):
                stream.ends_at, stream.is_stopped_by_user = 0, True

    def _start(self, arguments: Json) -> Json:
        channel = self._workspace.channel(arguments["channel"])
        for name in ("recipient_user_id", "recipient_team_id"):
            if not (channel.startswith("D") or arguments.get(name)):
                raise Refusal(f"missing_{name}")
        markdown, tasks = _added_by(arguments)
        content, thread = _read(markdown), arguments["thread_ts"]
        message = self._workspace.post(channel, BOT, {"text": markdown}, content, thread)
        ends_at = self._simulator.clock.now() + self.lasts
        stream = Stream(message, ends_at, "chunks" in arguments, markdown, tasks)
        self.by_message[channel, message.id] = stream
        return {"channel": channel, "ts": message.id}

    def _append(self, arguments: Json) -> Json:
        message = self._workspace.message(arguments["channel"], arguments["ts"])
        stream = self.by_message.get((message.conversation, message.id))
        if stream and stream.is_stopped_by_user:
            raise Refusal("stopped_by_user")
        if not (stream and self.is_open(message)):
            raise Refusal("message_not_in_streaming_state")
        if arguments.get("markdown_text" if stream.takes_chunks else "chunks"):
            raise Refusal("streaming_mode_mismatch")
        markdown, tasks = _added_by(arguments)
        stream.markdown += markdown
        stream.tasks |= tasks
        if markdown:
            self._workspace.change(message, {"text": stream.markdown}, _read(stream.markdown))
        return {"channel": message.conversation, "ts": message.id}

    def _stop(self, arguments: Json) -> Json:
        answer = self._append(arguments)
        stream = self.by_message[answer["channel"], answer["ts"]]
        stream.ends_at = 0
        place = {"channel_id": answer["channel"], "thread_ts": stream.message.thread}
        self._set_status(place | {"status": arguments.get("session_status", "active")})
        return answer

    def _set_status(self, arguments: Json) -> Json:
        if arguments["status"] not in _STATUSES:
            raise Refusal("invalid_arguments")
        channel = self._workspace.channel(arguments["channel_id"])
        place = channel, self._workspace.root(channel, arguments["thread_ts"]).id
        marks = self._simulator.working_in
        (marks.add if arguments["status"] == "processing" else marks.discard)(place)
        return {}


def _added_by(arguments: Json) -> tuple[str, dict[str, tuple[str, str]]]:
    if arguments.get("markdown_text") and arguments.get("chunks"):
        raise Refusal("cannot_provide_both_markdown_text_and_chunks")
    markdown, tasks = arguments.get("markdown_text", ""), {}
    for chunk in arguments.get("chunks", ()):
        match chunk:
            case {"type": "markdown_text", "text": str(text)}:
                markdown += text
            case {"type": "task_update", "id": id, "title": title, "status": status} if (
                status in _TASK_STATUSES
            ):
                tasks[id] = title, status
            case _:
                raise Refusal("invalid_chunks")
    if len(markdown) > _LONGEST_MARKDOWN:
        raise Refusal("msg_too_long")
    return markdown, tasks


def _read(markdown: str) -> Content:
    """Slack does not say what notifies in a stream, so here all that could does."""
    content = Content(_MARKUP.sub(lambda markup: markup[1] or "", markdown))
    content.mentioned = set(_PING.findall(markdown))
    return content
