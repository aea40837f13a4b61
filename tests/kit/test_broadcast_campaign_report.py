"""The broadcast campaign's judge notices each kind of damage."""

import pytest

from msglife_core._model.broadcast import BroadcastProgress, BroadcastState
from msglife_core._model.receipt import Result, Status
from msglife_core.sdk import DUPLICATE_MARK
from msglife_core.testing.campaign._broadcast_report import NEWS, tally

COPY = f"{NEWS}\n{DUPLICATE_MARK}"
BLOCKED = Result(Status.FAILED, "bot:blocked")


def damage(texts, undelivered=(BLOCKED,), **counts):
    counts = {"total": 2, "queued": 0, "sent": 1, "failed": 1, "held": 0, "cancelled": 0} | counts
    progress = BroadcastProgress(
        key="news", state=BroadcastState.RUNNING, created_at=0, accounts=("bot",), **counts
    )
    report = tally(1, {"bot:a": texts, BLOCKED.to: []}, {BLOCKED.to}, progress, undelivered)
    assert len(report.findings) == report.lost + report.repeated + report.miscounted
    return report.lost, report.repeated, report.miscounted


@pytest.mark.parametrize("texts", [[NEWS], [COPY], [NEWS, COPY], [COPY, NEWS, COPY]])
def test_marked_copies_are_no_damage(texts):
    assert damage(texts) == (0, 0, 0)


def test_an_unmarked_repeat():
    assert damage([NEWS, COPY, NEWS]) == (0, 1, 0)


def test_somebody_who_is_counted_as_sent_and_has_nothing():
    assert damage([]) == (1, 0, 1)


def test_a_hold_does_not_excuse_a_loss():
    held = Result(Status.UNKNOWN_AFTER_SEND, "bot:a")
    assert damage([], [BLOCKED, held], sent=0, held=1) == (1, 0, 0)


def test_a_blocked_recipient_who_is_not_listed():
    assert damage([NEWS], []) == (1, 0, 1)


def test_a_failure_that_arrived():
    failed = Result(Status.FAILED, "bot:a")
    assert damage([NEWS], [BLOCKED, failed], sent=0, failed=2) == (0, 0, 1)


@pytest.mark.parametrize("name", ["total", "queued", "sent", "failed", "held", "cancelled"])
def test_a_wrong_count(name):
    assert damage([NEWS], **{name: 7}) == (0, 0, 1)
