"""Counting different names, of which there may be more than fit in memory."""

from collections.abc import Sequence

import apsw
import orjson


class DistinctCount:
    """In a nameless SQLite file, apart from any store. Close it."""

    def __init__(self) -> None:
        self._file = apsw.Connection("")
        self._file.execute(
            "CREATE TABLE seen (scope TEXT, name TEXT, PRIMARY KEY (scope, name)) WITHOUT ROWID"
        )

    def add(self, scope: str, names: Sequence[str]) -> int:
        """Return how many of them are new in this scope."""
        sql = "INSERT OR IGNORE INTO seen SELECT ?, value FROM json_each(?)"
        self._file.execute(sql, (scope, orjson.dumps(names).decode()))
        return self._file.changes()

    def close(self) -> None:
        self._file.close()
