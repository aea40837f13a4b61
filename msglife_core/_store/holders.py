"""Queries on the processes that run turns. A held turn's `holder` always names one of these."""

import os
import socket
from collections.abc import Sequence
from typing import NamedTuple

from . import crashes, signals, turns
from .signals import Signal, Topic
from .turns import FOR_ANY_HOLDER, HELD, NOT_DONE
from .work import Stage, Transaction, as_rows, batched, given

_JOIN = f"""
    INSERT INTO msglife_holders (name, account, machine, pid)
    SELECT name, account, ?, ? FROM {given(name=str, account=str)} WHERE true
    ON CONFLICT (name, account) DO NOTHING"""
_HAS_READY = f"""EXISTS (SELECT 1 FROM msglife_turns WHERE account = given.account AND {NOT_DONE}
                         AND state = 'ready' AND {FOR_ANY_HOLDER})"""
_NEWS = f"""
    SELECT {_HAS_READY} AND NOT EXISTS (
               SELECT 1 FROM msglife_accounts WHERE name = given.account AND paused_by IS NOT NULL),
           EXISTS (SELECT 1 FROM msglife_turns
                   WHERE account = given.account AND {HELD} AND holder = given.holder
                   AND (is_interrupted = 1 OR (state || '' = 'asking' AND due_at = 0)))
    FROM {given(account=str, holder=str)} ORDER BY position"""


class News(NamedTuple):
    """What the owner of an account has stored for a holder of its turns."""

    has_ready: bool
    concerns_its_runs: bool
    """One has been interrupted, or has had its answer."""


class HolderRecord(NamedTuple):
    """One process's part in one account."""

    name: str
    account: str
    machine: str
    pid: int
    running: int


@batched(Stage.INSERTS)
def join(tx: Transaction, holders: list[tuple[str, str]]) -> list[None]:
    """Each item is a holder's name and an account."""
    tx.execute(_JOIN, (socket.gethostname(), os.getpid(), as_rows(holders)))
    signals.leave(tx, (Signal(account, Topic.HOLDERS) for _, account in holders))
    return [None] * len(holders)


def leave(tx: Transaction, name: str, account: str, now: float, *, was_cut: bool) -> None:
    """Put back a holder's turns. If it `was_cut`, they come under suspicion of causing that."""
    sql = "DELETE FROM msglife_holders WHERE name = ? AND account = ?"
    if not tx.change(sql, (name, account)):
        return
    if was_cut:
        crashes.recover(tx, account, name, now)
    else:
        turns.put_back(tx, account, name)
    signals.leave(tx, [Signal(account, Topic.HOLDERS)])


def dismiss(tx: Transaction, name: str, now: float) -> None:
    """Put back the turns of a holder that has ended without leaving."""
    sql = "SELECT account FROM msglife_holders WHERE name = ? ORDER BY account"
    for (account,) in tx.execute(sql, (name,)):
        leave(tx, name, account, now, was_cut=True)


def names(tx: Transaction) -> list[str]:
    return [name for (name,) in tx.execute("SELECT DISTINCT name FROM msglife_holders")]


@batched(Stage.READS)
def offer(tx: Transaction, accounts: list[str]) -> list[None]:
    """Wake the other processes if any of these has a ready turn that its owner has not claimed."""
    sql = f"SELECT 1 FROM {given(account=str)} WHERE {_HAS_READY}"
    if tx.execute(sql, (as_rows([(account,) for account in dict.fromkeys(accounts)]),)):
        tx.announce()
    return [None] * len(accounts)


def news_for(tx: Transaction, holders: Sequence[tuple[str, str]]) -> list[News]:
    """Each item is an account and a holder's name."""
    return [News(*map(bool, row)) for row in tx.execute(_NEWS, (as_rows(holders),))]


def records(tx: Transaction) -> list[HolderRecord]:
    rows = tx.execute(
        f"""SELECT name, account, machine, pid, (
                SELECT count(*) FROM msglife_turns
                WHERE account = h.account AND {NOT_DONE} AND state = 'running' AND holder = h.name)
            FROM msglife_holders h ORDER BY machine, pid, account"""
    )
    return [HolderRecord(*row) for row in rows]
