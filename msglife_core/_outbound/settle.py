"""From how a call ended to the intent's new progress, with the side effects of that."""

from collections import deque
from collections.abc import Sequence

from attrs import evolve

from .._model.errors import MsglifeError
from .._model.failure import Failure, FailureKind, Posted
from .._model.intent import Intent, Role
from .._model.log import log
from .._model.options import OnUnknown
from .._model.part import Call, Operation, Part, Sent
from .._plugins.channel import Channel
from .._plugins.context import Context
from .._plugins.guard import HookFailed
from .._previews.book import PreviewBook
from .._rules import outcomes
from .._rules.clock_steps import note_step_during_call
from .._runtime.moments import moment_on
from .echoes import EchoCache
from .layout import can_mark, fall_back
from .record import Recorder
from .uploads import Uploads


class Settler:
    """Takes the end of a call, whether it was seen live or found out later."""

    def __init__(
        self,
        channel: Channel,
        context: Context,
        echoes: EchoCache,
        previews: PreviewBook,
        uploads: Uploads,
        recorder: Recorder,
    ) -> None:
        self.uploads = uploads
        self.unrecorded_ids: deque[tuple[str, str]] = deque(maxlen=1000)
        """The conversation and id of recent sends that leave no row."""
        self._channel = channel
        self._context = context
        self._clock = context.clock
        self._echoes = echoes
        self._previews = previews
        self._recorder = recorder

    async def sent(
        self, intent: Intent, call: Call | None, sent: Sent, note: str | None = None
    ) -> None:
        part, side_effect_failure = intent.part, None
        if part.operation is Operation.SEND:
            self._previews.mark_not_last(intent.conversation, part.thread, but=intent.preview)
            if intent.id is None or intent.role is Role.DRAFT:
                self.unrecorded_ids.extend((intent.conversation, id) for id in sent.ids)
        if call and intent.says_something:
            self._echoes.confirm(call, sent)
            if intent.audience:
                self.uploads.note(call, sent)
            if "after_send_success" in self._channel.hooks:
                side_effect_failure = await self._after_send_success(call, sent)
        progress = outcomes.succeed(intent, sent, self._clock.now(), note)
        if side_effect_failure:
            progress = evolve(progress, side_effect_failure=side_effect_failure)
        await self._recorder.record(intent, progress)

    async def failed(self, intent: Intent, call: Call | None, failure: Failure) -> None:
        """`call` is None if the attempt ended before it was prepared."""
        at = moment_on(self._clock)
        part, now = intent.part, at.now
        if part.only_for:
            # It may have gone to the person's direct chat, which says nothing of its address.
            failure = evolve(failure, recipient_gone=False)
        if outcomes.is_already_done(intent, failure):
            return await self.sent(intent, call, Sent(part.target or ()))
        if failure.posted is Posted.MAYBE:
            if part.operation is Operation.SEND:
                self._previews.mark_not_last(intent.conversation, part.thread, but=intent.preview)
        elif call and not call.maybe_posted and failure.kind is not FailureKind.CONFLICT:
            self._echoes.withdraw(call)
        if failure.posted is Posted.NO and failure.kind in outcomes.PERMANENT:
            if intent.role is Role.DRAFT and failure.kind is not FailureKind.INVALID_PAYLOAD:
                self._previews.stop(intent)
            if instead := self._instead_of_refused(intent, call, failure):
                how, replacement = instead
                progress = outcomes.start_over(intent.progress, failure, now, how)
                return await self._recorder.record(
                    intent, progress, _replacing(intent, replacement)
                )
        progress = outcomes.fail(intent, failure, now, self._clock.jitter())
        return await self._recorder.record(intent, note_step_during_call(progress, at))

    def can_mark(self, part: Part, conversation: str) -> bool:
        try:
            return can_mark(part, self._channel, conversation)
        except MsglifeError:
            return False

    async def _after_send_success(self, call: Call, sent: Sent) -> Failure | None:
        try:
            await self._channel.after_send_success(call, sent, self._context)
        except HookFailed as failed:
            log.warning(
                "A side effect of a send to %s failed: %s", call.conversation, failed.failure
            )
            return failed.failure
        return None

    def _instead_of_refused(
        self, intent: Intent, call: Call | None, failure: Failure
    ) -> tuple[str, Sequence[Part]] | None:
        part = intent.part
        if intent.role is not Role.MESSAGE:
            return None
        is_repeat = intent.progress.attempts.first_maybe_at is not None and not part.is_copy
        # Other parts in its place could stand beside an original that did arrive, unmarked.
        if is_repeat and part.operation is Operation.SEND:
            return None
        is_refused = failure.kind is FailureKind.INVALID_PAYLOAD
        if is_refused and call and any(file.upload_id for file in call.part.files):
            return "uploading it again", [part]
        is_final_edit = part.operation is Operation.EDIT and intent.progress.replaces
        is_missing = failure.kind is FailureKind.NOT_FOUND
        if is_missing and not self._channel.profile.resends_missing_preview:
            return None
        afresh = evolve(part, operation=Operation.SEND, target=None)
        # The preview may say this already, and stays if the rest of the final does not arrive.
        if is_repeat and is_final_edit and not is_missing:
            has_room = self.can_mark(afresh, intent.conversation)
            return ("sending a marked copy", [evolve(afresh, is_copy=True)]) if has_room else None
        if is_refused and (plain := self._plain(intent)):
            return "falling back to plain text", plain
        return ("sending it afresh", [afresh]) if is_final_edit else None

    def _plain(self, intent: Intent) -> list[Part]:
        room = intent.on_unknown is OnUnknown.RESEND or intent.part.is_copy
        try:
            return fall_back(intent.part, self._channel, room_for_mark=room)
        except MsglifeError:
            return []


def _replacing(intent: Intent, replacement: Sequence[Part]) -> tuple[Part, ...]:
    """The intent's parts with the current one replaced by new ones, each with its own serial."""
    index, unused = len(intent.progress.receipts), max(part.serial for part in intent.parts) + 1
    renumbered = (evolve(part, serial=n) for n, part in enumerate(replacement, start=unused))
    return (*intent.parts[:index], *renumbered, *intent.parts[index + 1 :])
