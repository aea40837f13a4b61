"""Queries that find, among the turns that crashes cut, the one that causes them.

A turn that two crashes have cut is a suspect. Suspects are rerun in halves, once the process has
shown that it lives without them. Only a crash during a lone suspect's run is a strike against it.
"""

from . import runs
from .turns import CRASHES_TO_SUSPECT, NOT_DONE, put_back
from .work import Transaction, among, as_ids

_CUT = "the process ended while the handler ran"
_OF_ACCOUNT = f"account = ? AND {NOT_DONE}"


def recover(tx: Transaction, account: str, holder: str, now: float) -> None:
    """Put back the turns of a holder that ended without doing so."""
    sql = f"""SELECT id, crashes FROM msglife_turns
              WHERE {_OF_ACCOUNT} AND state = 'running' AND holder = ?"""
    cut: dict[int, int] = dict(tx.execute(sql, (account, holder)))
    on_trial = [id for id, crashes in cut.items() if crashes >= CRASHES_TO_SUSPECT]
    if len(on_trial) == 1:
        tx.execute("UPDATE msglife_turns SET strikes = strikes + 1 WHERE id = ?", on_trial)
    elif not on_trial:
        # The process dies without them too.
        sql = f"UPDATE msglife_turns SET strikes = 0 WHERE {_OF_ACCOUNT} AND state = 'suspect'"
        tx.execute(sql, (account,))
    if cut:
        suspects = sum(crashes + 1 >= CRASHES_TO_SUSPECT for crashes in cut.values())
        numbers = tx.execute(
            f"""UPDATE msglife_turns SET crashes = crashes + 1, group_size = ?, detail = '{_CUT}'
                WHERE {among()} RETURNING id, runs""",
            (max(suspects // 2, 1), as_ids(list(cut))),
        )
        runs.save(tx, [runs.RunRecord(id, run, runs.CUT, _CUT, now) for id, run in numbers])
    put_back(tx, account, holder)
    tx.execute(
        f"""UPDATE msglife_turns SET state = 'suspect' WHERE {_OF_ACCOUNT} AND state = 'ready'
            AND crashes >= {CRASHES_TO_SUSPECT} AND is_interrupted = 0""",
        (account,),
    )


def release_convicted(tx: Transaction, account: str, attempts: int) -> None:
    """Let the suspects be given up that have no attempt left."""
    sql = f"""UPDATE msglife_turns SET state = 'ready'
              WHERE {_OF_ACCOUNT} AND state = 'suspect' AND failures + strikes >= ?"""
    tx.execute(sql, (account, attempts))


def count_survivors(tx: Transaction, account: str) -> tuple[int, int, int]:
    """How many turns that a crash has cut are active, are on trial, and wait as suspects."""
    [(active, on_trial, suspects)] = tx.execute(
        f"""SELECT count(*), sum(CASE WHEN state <> 'suspect' AND crashes >= ? THEN 1 ELSE 0 END),
                   sum(CASE WHEN state = 'suspect' THEN 1 ELSE 0 END)
            FROM msglife_turns WHERE {_OF_ACCOUNT} AND state IN ('suspect', 'ready', 'running')
            AND crashes > 0""",
        (CRASHES_TO_SUSPECT, account),
    )
    return active, on_trial or 0, suspects or 0


def release_group(tx: Transaction, account: str, scale: int) -> int:
    """Make ready the next suspects, the least suspected first, and return how many they are."""
    sql = f"""SELECT id, group_size FROM msglife_turns WHERE {_OF_ACCOUNT} AND state = 'suspect'
              ORDER BY group_size DESC, strikes, id"""
    suspects = enumerate(tx.execute(sql, (account,)))
    group = [id for place, (id, group_size) in suspects if place < group_size * scale]
    return tx.change(f"UPDATE msglife_turns SET state = 'ready' WHERE {among()}", (as_ids(group),))


def note_progress(tx: Transaction, turn: int) -> None:
    """A turn that gets further than it did before is not what stops the process."""
    tx.execute("UPDATE msglife_turns SET crashes = 0, strikes = 0 WHERE id = ?", (turn,))
