"""Counting, from the chats and the refund agent's ledger, what a campaign's kills did."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from ..._model.part import DUPLICATE_MARK

QUESTION = re.compile(r"refund (\d+) as (\w+)\?")
_ANSWER = re.compile(r"request (\d+) as (\w+) is (\w+), number (\d+) here, because \w+ done")
_DRAFT = re.compile(r"request \d+")

_Finding = tuple[str, str]


@frozen(kw_only=True)
class AgentReport:
    """The counts from `lost` to `wrong` are damage. Those after them show that kills cut work."""

    kills: int
    requests: int
    lost: int = 0
    """Requests with no whole answer."""
    repeated_steps: int = 0
    """Steps that began again after they had given the handler a result."""
    refunded_twice: int = 0
    """Second starts of the step with `repeat=False`."""
    asked_twice: int = 0
    """Second questions that carry no mark, or have another wording."""
    answered_twice: int = 0
    wrong: int = 0
    """Answers that belie the plan that was shown, the click, the ledger or the thread's count."""
    steps_cut: int = 0
    """Steps that began and gave no result."""
    in_doubt: int = 0
    """Refunds for which the agent got `StepInDoubt`."""
    marked: int = 0
    stale_previews: int = 0
    findings: tuple[str, ...] = ()
    """A line for each piece of damage."""

    def __str__(self) -> str:
        return (
            f"{self.kills} kills, {self.requests} requests: {self.lost} lost, "
            f"{self.repeated_steps} finished steps repeated, {self.refunded_twice} refunded twice, "
            f"{self.asked_twice} asked twice, {self.answered_twice} answered twice, "
            f"{self.wrong} wrong; {self.steps_cut} steps cut, {self.in_doubt} refunds in doubt, "
            f"{self.marked} marked, {self.stale_previews} stale previews"
        ) + "".join(f"\n  {finding}" for finding in self.findings)


def choice_for(request: int) -> str:
    return "Approve" if request % 5 else "Deny"


def tally(
    kills: int,
    asked: Mapping[str, Sequence[int]],
    shown: Mapping[str, Sequence[str]],
    ledger: Sequence[str],
) -> AgentReport:
    """Judge the bot's visible texts in each conversation, and its notes such as `began plan 7`."""
    notes = Counter(ledger)
    findings = list(_judge_steps(ledger))
    for conversation, requests in asked.items():
        findings += _judge_chat(requests, shown[conversation], notes)
    texts = [text for texts in shown.values() for text in texts]
    answers = [match for text in texts if (match := _ANSWER.search(text))]
    return AgentReport(
        kills=kills,
        requests=sum(map(len, asked.values())),
        steps_cut=sum(
            count - (note.replace("began", "got") in notes)
            for note, count in notes.items()
            if note.startswith("began")
        ),
        in_doubt=len({answer[1] for answer in answers if answer[3] == "doubtful"}),
        marked=sum(DUPLICATE_MARK in text for text in texts),
        stale_previews=sum(bool(_DRAFT.search(text)) for text in texts) - len(answers),
        findings=tuple(detail for _, detail in findings),
        **Counter(kind for kind, _ in findings),
    )


def _judge_steps(ledger: Sequence[str]) -> Iterator[_Finding]:
    earlier: set[str] = set()
    for note in ledger:
        what, step, request = note.split()
        if what == "began" and f"got {step} {request}" in earlier:
            yield "repeated_steps", f"request {request}: the finished step {step} began again"
        if what == "began" and step == "refund" and note in earlier:
            yield "refunded_twice", f"request {request}: the refund began again"
        earlier.add(note)


def _judge_chat(
    requests: Sequence[int], texts: Sequence[str], notes: Counter[str]
) -> Iterator[_Finding]:
    questions, answers = _by_request(QUESTION, texts), _by_request(_ANSWER, texts)
    counts = sorted(int(copies[0][4]) for copies in answers.values())
    if counts != list(range(1, len(counts) + 1)):
        yield "wrong", f"a thread's state counted its answers as {counts}"
    for request in requests:
        for kind, copies in (("asked", questions), ("answered", answers)):
            if _is_repeated(copies.get(request, [])):
                yield f"{kind}_twice", f"request {request} was {kind} twice"
        if request not in answers:
            yield "lost", f"request {request} has no whole answer"
            continue
        answer = answers[request][0]
        is_as_planned = answer[2] in [question[2] for question in questions.get(request, [])]
        if not (is_as_planned and answer[3] in _true_outcomes(request, notes)):
            yield "wrong", f"{answer[0]!r} is not what happened"


def _by_request(pattern: re.Pattern[str], texts: Sequence[str]) -> dict[int, list[re.Match[str]]]:
    found: dict[int, list[re.Match[str]]] = {}
    for match in filter(None, map(pattern.search, texts)):
        found.setdefault(int(match[1]), []).append(match)
    return found


def _is_repeated(copies: Sequence[re.Match[str]]) -> bool:
    unmarked = sum(DUPLICATE_MARK not in copy.string for copy in copies)
    return unmarked > 1 or len({copy[0] for copy in copies}) > 1


def _true_outcomes(request: int, notes: Counter[str]) -> tuple[str, ...]:
    has_begun, has_ended = (f"{what} refund {request}" in notes for what in ("began", "got"))
    if choice_for(request) == "Deny":
        return () if has_begun else ("denied",)
    return ("refunded",) if has_ended else ("doubtful",)
