"""The latest reactions. One is taken back by deleting it, which does not say what it was."""

from collections.abc import MutableMapping

from attrs import evolve

from msglife_core.sdk import Event, EventKind, Json

MOST_REMEMBERED = 5000

_PREFIX = "reaction "


class Reactions:
    """Kept by conversation, so that nobody can take back another's."""

    def __init__(self, state: MutableMapping[str, Json], now: float) -> None:
        self._state = state
        self._now = now

    def fill_in(self, event: Event) -> Event:
        """Remember a reaction, and turn the deletion of one into its removal."""
        if event.kind is EventKind.REACTION:
            self._remember(event)
        known = self._state.get(f"{_PREFIX}{event.conversation} {event.message_id}")
        if event.kind is not EventKind.DELETED or not known:
            return event
        emoji, id, _ = known
        return evolve(event, kind=EventKind.REACTION, text=emoji, message_id=id, is_removal=True)

    def _remember(self, reaction: Event) -> None:
        state, key = self._state, f"{_PREFIX}{reaction.conversation} {reaction.id}"
        if key in state:
            return
        state[key] = [reaction.text, reaction.message_id, min(reaction.sent_at or 0, self._now)]
        keys = [k for k in state if k.startswith(_PREFIX)] if len(state) > MOST_REMEMBERED else []
        if len(keys) > MOST_REMEMBERED:
            for oldest in sorted(keys, key=lambda k: state[k][2])[: MOST_REMEMBERED // 2]:
                del state[oldest]
