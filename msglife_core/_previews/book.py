"""The live previews that stand in an account's chats, and how intents attach to them.

An intent names its preview by key. Only when its turn comes, after every earlier draft has
settled, is it decided whether it edits the preview or is sent afresh.
"""

from collections.abc import Callable, Iterator
from hashlib import sha256

from attrs import asdict, evolve, field, frozen

from .._model.failure import FailureKind
from .._model.intent import Intent, Progress, Role, State
from .._model.jsontype import Json
from .._model.part import Operation, Part
from .._store import state
from .._store.state import Kind
from .._store.state_cache import Namespace
from .._store.work import Transaction
from .keys import turn_of_preview

# A turn's row says whether its preview is still wanted. Outside a turn, only a long silence shows
# that the writer was killed.
_IDLE_IN_A_TURN, _IDLE_OUTSIDE_A_TURN = 30, 15 * 60


@frozen
class Preview:
    """A message in the chat that shows an unfinished answer."""

    thread: str | None
    reply_to: str | None
    message_id: str | None = None
    can_finalize_in_place: bool = True
    is_stopped: bool = False
    """It takes no more drafts."""
    may_show: str | None = None
    """If it may stand in the chat with no known id: a digest of its words."""
    route: Json = field(default=None, repr=False)
    drafted_at: float | None = None
    """When the last draft was made that is not worth offering again."""


def stored(account: str, conversation: str, key: str, tx: Transaction) -> Preview | None:
    """As `PreviewBook.get`, for a process that does not own the account."""
    found = (state.get(tx, account, Kind.PREVIEW, conversation) or {}).get(key)
    return Preview(**found) if found else None


class PreviewBook:
    """An account's previews, by conversation and key. They outlast a restart."""

    def __init__(self, stored: Namespace, can_mark: Callable[[Part, str], bool]) -> None:
        self._can_mark = can_mark
        self._by_conversation = stored

    def get(self, conversation: str, key: str | None) -> Preview | None:
        found = self._by_conversation.get(conversation, {}).get(key)
        return Preview(**found) if found else None

    def keys(self) -> Iterator[tuple[str, str]]:
        for conversation, previews in list(self._by_conversation.items()):
            for key in previews:
                yield conversation, key

    def maybe_orphaned(self, now: float) -> Iterator[tuple[str, str]]:
        """Those that have not changed for so long that their writers may have left them."""
        for conversation, key in self.keys():
            preview = self.get(conversation, key)
            patience = _IDLE_OUTSIDE_A_TURN if turn_of_preview(key) is None else _IDLE_IN_A_TURN
            if preview and preview.drafted_at and preview.drafted_at < now - patience:
                yield conversation, key

    def message_ids(self, conversation: str) -> set[str]:
        previews = self._by_conversation.get(conversation, {}).values()
        return {preview["message_id"] for preview in previews} - {None}

    def bind(self, intent: Intent) -> Intent | None:
        """The intent as it should now be attempted, or None if it has nothing to do."""
        progress = intent.progress
        if not intent.preview or progress.attempts.count or progress.receipts or progress.replaces:
            return intent
        first = intent.parts[0]
        preview = self.get(intent.conversation, intent.preview)
        if intent.role is Role.DRAFT and preview is None:
            self._put(intent, Preview(first.thread, first.reply_to, route=first.route))
        if intent.role is Role.DRAFT and preview and preview.is_stopped:
            return None
        if intent.role is Role.MESSAGE and preview and preview.may_show:
            # A preview that cannot be removed may have said all of it already.
            parts = (
                evolve(part, is_copy=True)
                if _digest(part) == preview.may_show and self._can_mark(part, intent.conversation)
                else part
                for part in intent.parts
            )
            return evolve(intent, parts=tuple(parts))
        if preview is None or preview.message_id is None:
            return None if intent.role is Role.CLEANUP else intent

        if intent.role is Role.CLEANUP:
            first = evolve(
                first, target=preview.message_id, thread=preview.thread, route=preview.route
            )
        elif intent.role is Role.DRAFT or _can_become(preview, first):
            first = evolve(first, operation=Operation.EDIT, target=preview.message_id)
        progress = evolve(progress, replaces=preview.message_id)
        return evolve(intent, parts=(first, *intent.parts[1:]), progress=progress)

    def settle(self, intent: Intent, progress: Progress) -> None:
        """Note how an intent that names a preview has ended."""
        preview = self.get(intent.conversation, intent.preview)
        if preview is None:
            return
        if intent.role is not Role.DRAFT:
            # If the final failed, the preview is forgotten and so stays, as the only copy.
            self._put(intent, None)
        elif progress.state is State.SENT:
            message_id = preview.message_id or progress.receipts[0].platform_message_ids[0]
            self._put(intent, evolve(preview, message_id=message_id, drafted_at=intent.created_at))
        elif progress.state is State.ABANDONED:
            # An edit could still land and overwrite the final; a send may stand there unseen.
            stopped = preview.message_id is None
            preview = evolve(preview, can_finalize_in_place=False, is_stopped=stopped)
            self._put(intent, evolve(preview, may_show=_digest(intent.part) if stopped else None))
        elif (failure := progress.attempts.failure) and failure.kind is FailureKind.INVALID_PAYLOAD:
            self._put(intent, evolve(preview, drafted_at=intent.created_at))

    def stop(self, intent: Intent) -> None:
        if preview := self.get(intent.conversation, intent.preview):
            self._put(intent, evolve(preview, can_finalize_in_place=False, is_stopped=True))

    def mark_not_last(
        self, conversation: str, thread: str | None, *, but: str | None = None
    ) -> None:
        """Another message now stands below the thread's previews."""
        if previews := self._by_conversation.get(conversation):
            self._by_conversation[conversation] = {
                key: preview | {"can_finalize_in_place": False}
                if key != but and thread in (None, preview["thread"])
                else preview
                for key, preview in previews.items()
            }

    def _put(self, intent: Intent, preview: Preview | None) -> None:
        previews = dict(self._by_conversation.get(intent.conversation, {}))
        if preview:
            previews[intent.preview] = asdict(preview)
        else:
            del previews[intent.preview]
        if previews:
            self._by_conversation[intent.conversation] = previews
        else:
            del self._by_conversation[intent.conversation]


def _digest(part: Part) -> str:
    return sha256(ascii(part.text.text).encode()).hexdigest()[:16]


def _can_become(preview: Preview, part: Part) -> bool:
    # An edit cannot move a message, add these to it, or notify anybody.
    only_text = not (part.files or part.poll or part.quote or part.native)
    only_text = only_text and not (part.mentions or part.mentioned)
    same_place = (part.thread, part.reply_to) == (preview.thread, preview.reply_to)
    return preview.can_finalize_in_place and only_text and same_place and not part.origin
