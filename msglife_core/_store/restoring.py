"""Queries that make a restored backup safe, since the bot may have gone on after it was made."""

from . import steps
from .intents import QUEUED, TROUBLED
from .state import Kind
from .turns import OPEN
from .work import Transaction


def forget_what_was_live(tx: Transaction) -> None:
    """Forget processes, signals and previews. A preview may since have become the answer."""
    tx.execute("UPDATE msglife_accounts SET owner_host = NULL, owner_pid = NULL, owner_serves = 0")
    tx.execute("DELETE FROM msglife_holders")
    tx.execute("DELETE FROM msglife_wakeups")
    tx.execute("DELETE FROM msglife_state WHERE space = ?", (Kind.PREVIEW.value,))
    tx.execute(f"DELETE FROM msglife_intents WHERE {QUEUED} AND role <> 'message'")


def expire_failures(tx: Transaction, now: float) -> None:
    """Expire the failed intents, or a change of configuration could retry them by itself."""
    sql = f"""UPDATE msglife_intents SET expires_at = ?
              WHERE {TROUBLED} AND state = 'failed' AND expires_at > ?"""
    tx.execute(sql, (now, now))


def stop_what_would_follow(tx: Transaction) -> None:
    """Pause broadcasts and drop fallbacks, since either may have gone on after the backup."""
    tx.execute(
        "UPDATE msglife_broadcasts SET state = 'paused' WHERE state = 'running' AND id IN "
        "(SELECT broadcast FROM msglife_audiences WHERE waiting > 0)"
    )
    tx.execute("UPDATE msglife_broadcasts SET was_restored = 1 WHERE state = 'paused'")
    tx.execute(
        """DELETE FROM msglife_fallbacks WHERE body IS NOT NULL
           AND intent IN (SELECT id FROM msglife_intents WHERE state <> 'scheduled')"""
    )


def give_up_open_turns(tx: Transaction, now: float, why: str) -> int:
    """Make dead letters of the open turns, and of the events that are not yet sorted into one."""
    tx.execute(
        """INSERT INTO msglife_turns (id, account, conversation, thread, state, opened_at)
           SELECT id, account, conversation, thread, 'queued', received_at
           FROM msglife_inbox WHERE state = 'new'"""
    )
    tx.execute("UPDATE msglife_inbox SET state = 'taken', turn = id WHERE state = 'new'")
    tx.execute(
        """INSERT INTO msglife_steps (turn, name, number, stored_at)
            SELECT id, ?, ?, ? FROM msglife_turns WHERE state <> 'done' ON CONFLICT DO NOTHING""",
        (*steps.RESTORED, now),
    )
    # A first run looks for no stored steps, and these turns may have run since the backup.
    tx.execute("UPDATE msglife_turns SET runs = 1 WHERE runs = 0 AND state <> 'done'")
    sql = f"""UPDATE msglife_turns SET state = 'dead', finished_at = ?, detail = ?, holder = NULL,
                  gathering = NULL, refusal = NULL WHERE {OPEN}"""
    return tx.change(sql, (now, why))
