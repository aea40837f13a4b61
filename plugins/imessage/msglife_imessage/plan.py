"""How one attempt is made, stored before it begins so that it can be traced after a crash."""

from __future__ import annotations

from attrs import asdict, frozen

from msglife_core.sdk import Call, Prepared

from . import fingerprints
from .mac import file_name
from .render import Body
from .rows import Mark


@frozen(kw_only=True)
class Plan:
    """The method of an attempt, and where and by which process it began."""

    method: str
    attempt_id: str | None
    """For `send.tracked`: the GUID that the message will have."""
    reply_to: str | None
    after: Mark
    """The database's last row before the attempt."""
    child: str
    pid: int | None

    @classmethod
    def of(cls, call: Call) -> Plan:
        data = call.prepared.data
        return cls(**{**data, "after": Mark(**data["after"])})

    def prepared(self) -> Prepared:
        # Even a tracked send is not safe to repeat: its id is reserved only in Messages' memory.
        return Prepared(asdict(self))


def body_of(call: Call) -> Body:
    """The text to send. For a poll, it is what stands in when there is no bridge."""
    if poll := call.part.poll:
        return Body("\n".join(f"{n}. {option}" for n, option in enumerate(poll.options, 1)))
    body: Body = call.body
    return body


def fingerprint_of(call: Call) -> str:
    """What `Row.fingerprint` will be for this part."""
    if call.part.files:
        return fingerprints.of_file(file_name(call.part.files[0].name))
    if call.part.poll and Plan.of(call).method == "poll.send":
        return fingerprints.of_poll(call.part.poll.options)
    return fingerprints.of_text(body_of(call).text)
