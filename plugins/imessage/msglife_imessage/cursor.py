"""How far the database has been read. It is stored with each batch of events."""

from __future__ import annotations

from attrs import Factory, asdict, define

from msglife_core.sdk import Json

from .rows import Mark, Row

CLOCK_SLACK = 60
"""How far the Mac's clock may be from the bot's."""

_DAY = 24 * 3600
_LONGEST_SEND_LATER = 14 * _DAY
# Even with the longest Send Later, inside the time for which the journal recognises a GUID.
_STALE_AFTER = 7 * _DAY
_TWINS_WITHIN = 1
_TWINS_REMEMBERED = 16


@define
class Cursor:
    """The last row read, and the dates that tell news from history."""

    mark: Mark
    floor: float
    """Apple can deliver old messages again as new rows. Those dated up to here are history."""
    read_until: float = 0
    """A date by which to find the place again, if the marked row goes."""
    unpaired: list[Json] = Factory(list)
    """The content, flag and date of recent self-chat rows whose twins have not come."""

    @classmethod
    def load(cls, stored: Json) -> Cursor:
        return cls(**stored | {"mark": Mark(**stored["mark"]), "unpaired": [*stored["unpaired"]]})

    def dump(self) -> Json:
        return asdict(self)

    def advance(self, row: Row, now: float) -> bool:
        """Move past the row, and say whether it is news."""
        if row.mark.rowid >= self.mark.rowid:
            self.mark = row.mark
        if row.mark.at <= self.floor:
            return False
        # A Send Later row bears the date of its sending, and not that of its writing.
        written_after = min(row.mark.at, now) - (_LONGEST_SEND_LATER if row.is_from_me else 0)
        self.read_until = max(self.read_until, written_after)
        # Measured from the newest row and not from now, so that no downtime is too long.
        self.floor = max(self.floor, self.read_until - _STALE_AFTER)
        return True

    def pass_over(self, mark: Mark | None) -> None:
        """Move past a row, even if it could not be read."""
        if mark and mark.rowid > self.mark.rowid:
            self.mark = mark

    def is_twin(self, row: Row) -> bool:
        """A message to oneself can be written twice: once as sent, once as received."""
        # The received one need not name its destination, and then does not look like self-chat.
        likeness = f"{row.fingerprint}:{row.conversation}"
        for first in self.unpaired:
            its_likeness, is_from_me, at = first
            is_alike = its_likeness == likeness and abs(at - row.mark.at) < _TWINS_WITHIN
            if is_alike and is_from_me != row.is_from_me:
                self.unpaired.remove(first)
                return True
        if row.is_self_chat:
            self.unpaired.append([likeness, row.is_from_me, row.mark.at])
            del self.unpaired[:-_TWINS_REMEMBERED]
        return False
