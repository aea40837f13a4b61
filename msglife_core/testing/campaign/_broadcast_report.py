"""Comparing what a broadcast's chats show with what its counts and its list of failures say."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from attrs import frozen

from ..._model.broadcast import BroadcastProgress
from ..._model.part import DUPLICATE_MARK
from ..._model.receipt import Result, Status

NEWS = "The sale ends on Friday"


@frozen(kw_only=True)
class BroadcastReport:
    """What the recipients saw, after all the kills."""

    kills: int
    """Those that fell before every recipient had been tried."""
    progress: BroadcastProgress
    blocked: int
    gone: int
    """Recipients who are listed with `recipient_gone`."""
    marked: int
    """Messages marked as possible duplicates."""
    twice: int
    """Recipients who have more than one copy, marked or not."""
    lost: int = 0
    """Recipients who could be reached and were not, or were refused and are not listed."""
    repeated: int = 0
    """Recipients with a second copy that carries no mark."""
    miscounted: int = 0
    """Counts, and entries in the list of failures, that the chats contradict."""
    findings: tuple[str, ...] = ()
    """A line for each of those three."""

    def __str__(self) -> str:
        progress = self.progress
        return (
            f"{self.kills} kills, {progress.total} recipients, {self.blocked} of them blocked: "
            f"{progress.sent} sent, {progress.failed} failed, {progress.held} held, "
            f"{self.gone} listed as gone, {self.lost} lost, {self.repeated} repeated, "
            f"{self.marked} marked, {self.twice} with two copies, {self.miscounted} miscounted"
        ) + "".join(f"\n  {finding}" for finding in self.findings)


def tally(
    kills: int,
    shown: Mapping[str, Sequence[str]],
    blocked: Collection[str],
    progress: BroadcastProgress,
    undelivered: Sequence[Result],
) -> BroadcastReport:
    """Judge the bot's visible texts at each address."""
    copies = {to: [text for text in texts if NEWS in text] for to, texts in shown.items()}
    listed = {result.to: result for result in undelivered}
    findings = [
        (kind, f"{to} {detail}")
        for to, texts in copies.items()
        for kind, detail in _judge(texts, to in blocked, listed.get(to))
    ]
    statuses = Counter(result.status for result in undelivered)
    expected = {
        "total": len(shown),
        "queued": 0,
        "sent": sum(bool(texts) and to not in listed for to, texts in copies.items()),
        "failed": statuses[Status.FAILED],
        "held": statuses[Status.UNKNOWN_AFTER_SEND],
        "cancelled": 0,
    }
    findings += [
        ("miscounted", f"{name} is {getattr(progress, name)}, and should be {count}")
        for name, count in expected.items()
        if getattr(progress, name) != count
    ]
    return BroadcastReport(
        kills=kills,
        progress=progress,
        blocked=len(blocked),
        gone=sum(bool(each.failure and each.failure.recipient_gone) for each in undelivered),
        marked=sum(DUPLICATE_MARK in text for texts in copies.values() for text in texts),
        twice=sum(len(texts) > 1 for texts in copies.values()),
        findings=tuple(detail for _, detail in findings),
        **Counter(kind for kind, _ in findings),
    )


def _judge(
    copies: Sequence[str], is_blocked: bool, listed: Result | None
) -> Iterator[tuple[str, str]]:
    if is_blocked and not listed:
        yield "lost", "refuses the bot, and is not listed"
    if not is_blocked and not copies:
        yield "lost", f"has no message{f', and is listed as {listed.status}' if listed else ''}"
    if sum(DUPLICATE_MARK not in text for text in copies) > 1:
        yield "repeated", "has an unmarked second copy"
    if copies and listed and listed.status is Status.FAILED:
        yield "miscounted", "has the message, and is listed as failed"
