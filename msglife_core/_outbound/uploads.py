"""The ids that a platform has given a broadcast's files, so that each is uploaded once."""

from attrs import evolve

from .._model.failure import FailureKind
from .._model.part import Call, File, Sent
from .._runtime.clock import Clock
from .._store.state_cache import Namespace

# Some platforms forget an upload after 30 days.
_SECONDS_TRUSTED = 7 * 24 * 60 * 60


class Uploads:
    """They are stored with the receipt, so a restart uploads nothing again."""

    def __init__(self, stored: Namespace, clock: Clock) -> None:
        self._stored = stored
        self._clock = clock

    def fill_in(self, call: Call) -> None:
        """Give the call's files their known ids, unless a stale id may have caused a refusal."""
        failure = call.last_failure
        if not (failure and failure.kind is FailureKind.INVALID_PAYLOAD):
            files = (
                evolve(file, upload_id=self._stored.get(_key(file))) for file in call.part.files
            )
            call.part = evolve(call.part, files=tuple(files))

    def note(self, call: Call, sent: Sent) -> None:
        if len(sent.upload_ids) == len(call.part.files):
            for file, id in zip(call.part.files, sent.upload_ids, strict=True):
                if file.upload_id is None:
                    self._stored.put(
                        _key(file), id, expires_at=self._clock.now() + _SECONDS_TRUSTED
                    )


def _key(file: File) -> str:
    return f"{file.kind} {file.name} {file.blob or file.url}"
