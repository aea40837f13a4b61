"""How each account is doing, and what to do about it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

import anyio
from attrs import evolve

from .._model.profile import AccountState
from .._store import accounts, census, intents
from .._store.accounts import AccountRecord, PausedBy
from .._store.database import Database, Transaction
from .._store.search import Search
from .desk import Desk
from .records import AccountStatus, Finding

STOPPED, FROZEN = "stopped", "frozen"
_SECONDS_BETWEEN_LOOKS = 0.02


async def survey(desk: Desk, only: str | None, patience: float) -> list[AccountStatus]:
    database = desk.database
    counts = await database.read(census.counts)
    with_work = (name for name, count in counts.items() if count.total())
    names = [only] if only else sorted({*desk.outlets, *desk.broken, *with_work})
    owned = await _owned(database, names)
    frozen = await _not_responding(database, owned, patience)
    stored = await database.read(
        lambda tx: [(accounts.get(tx, name), _due_since(tx, name)) for name in names]
    )

    statuses, now = [], desk.clock.now()
    for record, due_since in stored:
        name, count = record.name, counts.get(record.name, Counter())
        is_owned = name in owned
        state, detail = _state_of(desk, record, is_owned=is_owned, is_frozen=name in frozen)
        status = AccountStatus(
            name=name,
            state=state,
            detail=detail,
            owner_pid=record.owner_pid if is_owned else None,
            owner_host=record.owner_host if is_owned else None,
            serves=is_owned and bool(record.owner_serves),
            queued=count["queued"],
            scheduled=count["scheduled"],
            held=count["held"],
            failed=count["failed"],
            unanswered=count["unanswered"],
            dead=count["dead"],
            oldest_wait=due_since and max(now - due_since, 0),
            last_poll=record.polled_at and max(now - record.polled_at, 0),
        )
        findings = (*_flow_findings(desk, status, record), *_work_findings(status))
        statuses.append(evolve(status, findings=findings))
    return statuses


async def _owned(database: Database, names: Iterable[str]) -> list[str]:
    return [name for name in names if await database.is_owned(name)]


async def _not_responding(database: Database, owned: list[str], patience: float) -> list[str]:
    """A frozen process keeps its lock and its last state, so each owner is asked for a sign."""
    if silent := owned:
        await database.write(partial(census.ping, accounts=owned))
    deadline = anyio.current_time() + patience
    while silent and anyio.current_time() < deadline:
        await anyio.sleep(_SECONDS_BETWEEN_LOOKS)
        unanswered = await database.read(census.pings_unanswered)
        silent = await _owned(database, unanswered.intersection(silent))
    return silent


def _due_since(tx: Transaction, account: str) -> float | None:
    queue = Search("msglife_intents", [intents.QUEUED]).where("account = ?", account)
    first = next((intents.by_id(tx, id) for id in queue.ids(tx, after=0, limit=1)), None)
    if first is None:
        return None
    came_due = (note.at for note in first.progress.story if note.text == "came due")
    return next(came_due, first.created_at)


def _state_of(
    desk: Desk, record: AccountRecord, *, is_owned: bool, is_frozen: bool
) -> tuple[str, str]:
    if is_frozen:
        return FROZEN, ""
    if record.paused_by == PausedBy.OPERATOR:
        return AccountState.PAUSED, "an operator paused it"
    if is_owned and not record.paused_by:
        return record.state or AccountState.IDLE, record.detail or ""
    if record.paused_by:
        return AccountState.PAUSED, record.detail or "the platform refused its credentials"
    if broken := desk.broken.get(record.name):
        return AccountState.DISABLED, str(broken)
    return STOPPED, ""


def _flow_findings(desk: Desk, status: AccountStatus, record: AccountRecord) -> Iterator[Finding]:
    name, outlet = status.name, desk.outlets.get(status.name)
    fault = partial(Finding, name, is_fault=True)
    why = status.detail.removesuffix(".")
    has_other_settings = (
        outlet
        and not outlet.account.missing_secret
        and outlet.account.fingerprint != record.fingerprint
    )
    if status.state == FROZEN:
        owner = f"process {status.owner_pid} on {status.owner_host}"
        yield fault(f"Its owner, {owner}, does not respond.", "Stop that process, or let it run.")
    elif record.paused_by == PausedBy.OPERATOR:
        yield Finding(name, "An operator paused it.", f"Run `msglife resume {name}`.")
    elif status.state == AccountState.PAUSED and has_other_settings:
        stop = f"Stop process {status.owner_pid}, and start" if status.owner_pid else "Start"
        yield fault("It is paused, but its settings have changed since.", f"{stop} `msglife run`.")
    elif status.state in (AccountState.PAUSED, AccountState.UNREACHABLE, AccountState.DISABLED):
        yield fault(f"It is {status.state}: {why}.", "To check it, run `msglife doctor`.")
    elif status.state == STOPPED and not outlet:
        if status.queued or status.scheduled:
            yield fault(
                "It has queued messages, but is not in this configuration.",
                f"Configure it, or run `msglife outbox cancel --to {name}`.",
            )
    elif status.state == STOPPED and (status.unanswered or record.serving_since):
        yield fault("No process receives or delivers for it.", "Start `msglife run`.")
    elif status.state == STOPPED and (status.queued or status.scheduled):
        yield fault(
            "No process delivers its queue.",
            f"Run `msglife outbox flush --to {name}`, or start `msglife run --deliver-only`.",
        )
    elif status.unanswered and not status.serves:
        yield fault("Events wait, but its owner only delivers.", "Start `msglife run`.")


def _work_findings(status: AccountStatus) -> Iterator[Finding]:
    for count, one, many, command in (
        (status.held, "message is held", "messages are held", "outbox list --status held"),
        (status.failed, "message failed", "messages failed", "outbox list --status failed"),
        (status.dead, "dead letter waits", "dead letters wait", "inbox list --status dead"),
    ):
        if count:
            text = f"{count:,} {one if count == 1 else many}."
            yield Finding(status.name, text, f"Run `msglife {command}`.")
