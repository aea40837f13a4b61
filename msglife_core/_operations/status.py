"""How each account is doing, and what to do about it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

import anyio
from attrs import evolve

from .._model.errors import StoreError
from .._model.profile import AccountState
from .._runtime.wakeup import poll_until
from .._store import accounts, counts, holders, intents, signals
from .._store.accounts import AccountRecord, PausedBy
from .._store.signals import Signal, Topic
from .._store.store import Store
from .._store.work import Transaction
from .context import AdminContext
from .records import AccountStatus, Finding, ServingHost

STOPPED, FROZEN = "stopped", "frozen"


async def survey(
    context: AdminContext, only: str | None, patience: float | None
) -> list[AccountStatus]:
    """Without a `patience`, no owner is asked for a sign of life, and nothing is written."""
    store = context.store
    if only is not None:
        await context.require_account(only)
    counted = await store.read(counts.by_account)
    with_work = (name for name, count in counted.items() if count.total())
    names = [only] if only else sorted({*await _listed(context), *with_work})
    owned = await _owned(store, names)
    store_trouble, frozen = None, list[str]()
    if patience is not None and not (store_trouble := await _ping(store, owned, patience)):
        frozen = await _not_responding(store, owned, patience)
    stored = await store.read(
        lambda tx: [(accounts.get(tx, name), _due_since(tx, counted[name])) for name in names]
    )

    statuses, hosts, now = [], await _hosts(store), context.clock.now()
    for record, due_since in stored:
        name, count = record.name, counted[record.name]
        is_owned = name in owned
        state, detail = _state_of(context, record, is_owned=is_owned, is_frozen=name in frozen)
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
            running=count["running"],
            waiting=count["waiting"],
            dead=count["dead"],
            oldest_wait=due_since and max(now - due_since, 0),
            last_poll=record.polled_at and max(now - record.polled_at, 0),
            hosts=tuple(hosts[name]),
        )
        findings = [*_flow_findings(context, status, record), *_work_findings(status)]
        if store_trouble:
            findings.insert(0, Finding(name, store_trouble, is_fault=True))
        statuses.append(evolve(status, findings=tuple(findings)))
    return statuses


async def _listed(context: AdminContext) -> list[str]:
    """The accounts to show. The implied `console` is left out if the store has tenants."""
    tenants = await context.store.read(accounts.tenants)
    own = (n for n, it in context.accounts.items() if not (tenants and it.account.is_implied))
    return [*own, *context.broken, *tenants]


async def _hosts(store: Store) -> defaultdict[str, list[ServingHost]]:
    """The live hosts of each account. A killed host keeps its row until another notices."""
    records, hosts = await store.read(holders.records), defaultdict(list)
    departed = await store.database.departed(list({record.name for record in records}))
    for record in records:
        if record.name not in departed:
            hosts[record.account].append(ServingHost(record.pid, record.machine, record.running))
    return hosts


async def _owned(store: Store, names: Iterable[str]) -> list[str]:
    return [name for name in names if await store.database.is_owned(name)]


async def _ping(store: Store, owned: list[str], patience: float) -> str | None:
    """A frozen process keeps its lock and its last state, so each owner is asked for a sign.

    Return why the store cannot be written, if it cannot.
    """

    def leave_pings(tx: Transaction) -> None:
        unasked = (name for name in owned if not signals.is_unread(tx, name, Topic.PING))
        signals.leave(tx, (Signal(name, Topic.PING) for name in unasked))

    try:
        with anyio.fail_after(max(patience, 1)):
            await store.write(leave_pings)
    except TimeoutError:
        return f"The store {store.database.name} is locked by another process."
    except StoreError as error:
        return str(error)
    return None


async def _not_responding(store: Store, silent: list[str], patience: float) -> list[str]:
    def unanswered(tx: Transaction) -> list[str]:
        return [name for name in silent if signals.is_unread(tx, name, Topic.PING)]

    async def all_have_answered() -> bool:
        nonlocal silent
        silent = await _owned(store, await store.read(unanswered))
        return not silent

    await poll_until(all_have_answered, patience)
    return silent


def _due_since(tx: Transaction, count: Counter[str]) -> float | None:
    first = intents.by_id(tx, count["first_queued"]) if count["queued"] else None
    return max(first.send_at or 0, first.created_at) if first else None


def _state_of(
    context: AdminContext, record: AccountRecord, *, is_owned: bool, is_frozen: bool
) -> tuple[str, str]:
    if is_frozen:
        return FROZEN, ""
    if record.paused_by == PausedBy.OPERATOR:
        return AccountState.PAUSED, "an operator paused it"
    if is_owned and not record.paused_by:
        return record.state or AccountState.IDLE, record.detail or ""
    if record.paused_by:
        return AccountState.PAUSED, record.detail or "the platform refused its credentials"
    if broken := context.broken.get(record.name):
        return AccountState.DISABLED, str(broken)
    return STOPPED, ""


def _flow_findings(
    context: AdminContext, status: AccountStatus, record: AccountRecord
) -> Iterator[Finding]:
    name, managed = status.name, context.accounts.get(status.name)
    fault = partial(Finding, name, is_fault=True)
    no_process = partial(fault, needs_restart=True)
    why = status.detail.removesuffix(".")
    is_tenant = record.settings is not None and not managed and name not in context.broken
    has_other_settings = (
        managed
        and not managed.account.missing_secret
        and managed.account.fingerprint != record.fingerprint
    )
    if (
        status.state == AccountState.PAUSED
        and managed
        and record.serving_since
        and not status.owner_pid
    ):
        yield no_process("No process would resume it.", "Start `msglife run`.")
    if status.state == FROZEN:
        owner = f"process {status.owner_pid} on {status.owner_host}"
        yield no_process(
            f"Its owner, {owner}, does not respond.", "Stop that process, or let it run."
        )
    elif record.paused_by == PausedBy.OPERATOR:
        yield Finding(name, "An operator paused it.", f"Run `msglife resume {name}`.")
    elif is_tenant:
        yield from _tenant_findings(status, record)
    elif status.state == AccountState.PAUSED and has_other_settings:
        stop = f"Stop process {status.owner_pid}, and start" if status.owner_pid else "Start"
        yield fault("It is paused, but its settings have changed since.", f"{stop} `msglife run`.")
    elif status.state in (AccountState.PAUSED, AccountState.UNREACHABLE, AccountState.DISABLED):
        yield fault(f"It is {status.state}: {why}.", "To check it, run `msglife doctor`.")
    elif status.state == STOPPED and not managed:
        if status.queued or status.scheduled:
            yield fault(
                "It has queued messages, but is not in this configuration.",
                f"Configure it, or run `msglife outbox cancel --to {name}`.",
            )
    elif status.state == STOPPED and (status.unanswered or record.serving_since):
        yield no_process("No process receives or delivers for it.", "Start `msglife run`.")
    elif status.state == STOPPED and (status.queued or status.scheduled):
        yield no_process(
            "No process delivers its queue.",
            f"Run `msglife outbox flush --to {name}`, or start `msglife run --deliver-only`.",
        )
    elif status.unanswered and not status.serves:
        yield no_process("Events wait, but its owner only delivers.", "Start `msglife run`.")


def _tenant_findings(status: AccountStatus, record: AccountRecord) -> Iterator[Finding]:
    """Neither `run` nor `doctor` can help, since only the program that adds it has its settings."""
    fault, state = partial(Finding, status.name, is_fault=True), status.state
    text = f"It is {state}: {status.detail.removesuffix('.')}."
    has_work = status.queued or status.scheduled or status.unanswered
    if state == AccountState.PAUSED:
        yield fault(text, "Have the program that added it add it again, with valid credentials.")
    elif state in (AccountState.UNREACHABLE, AccountState.DISABLED):
        yield fault(text, "See the log of the program that added it.")
    elif state == STOPPED and (has_work or record.serving_since):
        remedy = "Start the program that adds it."
        yield fault("It was added at run time, and no process has it.", remedy, needs_restart=True)
    elif status.unanswered and not status.serves:
        remedy = "Have the program that added it call `host.serve`."
        yield fault("Events wait, but its owner only delivers.", remedy, needs_restart=True)


def _work_findings(status: AccountStatus) -> Iterator[Finding]:
    for count, one, many, command in (
        (status.held, "message is held", "messages are held", "outbox list --status held"),
        (status.failed, "message failed", "messages failed", "outbox list --status failed"),
        (status.dead, "dead letter waits", "dead letters wait", "inbox list --status dead"),
    ):
        if count:
            text = f"{count:,} {one if count == 1 else many}."
            yield Finding(status.name, text, f"Run `msglife {command}`.")
