import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msglife_core._model.failure import Failure, FailureKind, Posted
from msglife_core._model.intent import UNSETTLED, Intent, State
from msglife_core._model.options import OnUnknown
from msglife_core._model.part import Part, Prepared
from msglife_core._model.profile import Profile
from msglife_core._rules import ladder, outcomes
from msglife_core._rules.clock_steps import Moment
from msglife_core._rules.delivery import Action, Wait, next_action
from msglife_core._rules.transitions import TRANSITIONS, IllegalTransition, Step, advance


def test_only_the_platforms_word_leaves_the_sent_state():
    for step in set(Step) - {Step.FAILED_LATE}:
        with pytest.raises(IllegalTransition):
            advance(State.SENT, step)


def test_every_state_and_step_is_reachable():
    assert {State.SCHEDULED, *TRANSITIONS.values()} == set(State)
    assert {step for _, step in TRANSITIONS} == set(Step)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(FailureKind), st.sampled_from(Posted), st.floats(0, 60))),
    st.sampled_from(OnUnknown),
    st.sampled_from([0, 90]),
)
def test_after_a_maybe_each_attempt_is_inside_the_window_or_a_copy(failures, on_unknown, window):
    intent = Intent(
        token="t",
        account="a",
        conversation="c",
        parts=(Part(),),
        created_at=1,
        expires_at=1e6,
        on_unknown=on_unknown,
    )
    now, first_maybe, copies = 1, None, 0
    for kind, posted, seconds in failures:
        if intent.progress.state is State.UNKNOWN_AFTER_SEND:
            while isinstance(action := next_action(intent, Moment(now, 0, "a/b"), Profile()), Wait):
                now += action.seconds + 0.001
            if action is Action.RESEND:
                intent.progress, copies = ladder.resend(intent.progress, now, 0), copies + 1
            elif action is Action.HOLD:
                intent.progress = ladder.hold(intent.progress, now)
        if intent.progress.state not in UNSETTLED:
            break
        assert first_maybe is None or copies or now - first_maybe < window

        intent.progress = outcomes.begin(
            intent.progress, Prepared(repeat_safe_for=window), Moment(now, 0, "a/b")
        )
        intent.progress = outcomes.fail(intent, Failure(kind, posted, ""), now, 0)
        if posted is Posted.MAYBE:
            first_maybe = first_maybe or now
        now += seconds

    throttled = intent.progress.attempts.throttled
    assert copies <= (3 + throttled if on_unknown is OnUnknown.RESEND else 0)
    assert not (first_maybe and intent.progress.state is State.FAILED)
