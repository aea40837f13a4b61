"""Telling whether the time since an attempt is what the wall clock says."""

import math

from attrs import define, evolve

from .._model.intent import Attempts, Progress, State

LONGEST_SLEEP = 30
"""A wait for a time on the wall clock reads that clock again this often, since it can be set."""
SMALLEST_STEP = 2.0
"""A smaller difference between the wall clock and the steady one is taken for drift."""
# A clock that was wrong for a while after a restart of the machine could outlast a shorter window.
_SHORTEST_WINDOW_ACROSS_BOOTS = 60 * 60


@define
class Moment:
    """A reading of the wall clock, and what a later reading can be checked against."""

    now: float
    lead: float
    """The wall clock less the steady one. A step changes it, and so does a suspend."""
    boot: str
    """`MACHINE/BOOT`. Steady clocks agree only within one boot."""


def has_clock_stepped(attempts: Attempts, at: Moment) -> bool:
    """Also true if that cannot be told, because the attempt was made in another boot."""
    if attempts.clock_lead is None or not _is_same_boot(attempts, at):
        return True
    has_gone_back = at.now < attempts.last_maybe_at - SMALLEST_STEP
    return has_gone_back or abs(at.lead - attempts.clock_lead) > SMALLEST_STEP


def distrust_clock(progress: Progress, at: Moment) -> Progress:
    """The wait for a late request starts again, and a repeat's window closes or is halved."""
    earlier = progress.attempts
    prepared, may_repeat = earlier.prepared, earlier.may_repeat
    if prepared and prepared.repeat_safe_for < math.inf:
        window = prepared.repeat_safe_for
        is_reboot = earlier.boot.partition("/")[0] == at.boot.partition("/")[0]
        if _is_same_boot(earlier, at) or (is_reboot and window < _SHORTEST_WINDOW_ACROSS_BOOTS):
            may_repeat = False
        prepared = evolve(prepared, repeat_safe_for=window / 2)
    attempts = evolve(
        earlier,
        prepared=prepared,
        may_repeat=may_repeat,
        last_maybe_at=at.now,
        asks=0,
        clock_lead=at.lead,
        boot=at.boot,
    )
    return evolve(progress, attempts=attempts)


def note_step_during_call(progress: Progress, at: Moment) -> Progress:
    """The end of a call is dated by the stepped clock, which a step back again would hide."""
    is_in_doubt = progress.state is State.UNKNOWN_AFTER_SEND
    if is_in_doubt and has_clock_stepped(progress.attempts, at):
        return distrust_clock(progress, at)
    return progress


def _is_same_boot(attempts: Attempts, at: Moment) -> bool:
    # Containers on one machine have their own names, and share its boot.
    return attempts.boot.partition("/")[2] == at.boot.partition("/")[2]
