"""How each account is doing, pausing it, and checking it."""

from ..problems import blaming, described, looking_up
from ..routing import OPERATORS, TheOperator, router_for
from .given import Address, Given, PlatformId
from .shown import Count, Finding, Shown

router = router_for(OPERATORS, "accounts")

_UNKNOWN = described({404: "There is no such account."})


class ServingHost(Shown):
    """A process that runs an account's turns."""

    pid: int
    machine: str
    running: int


class Account(Shown):
    """How one account is doing, and how much work it has."""

    name: str
    state: str
    """Such as `ready`, `unreachable`, `paused`, `stopped` (no owner) or `frozen`."""
    detail: str
    owner_pid: int | None
    owner_host: str | None
    serves: bool
    """The owner receives, and does not only deliver."""
    queued: int
    scheduled: int
    held: int
    failed: int
    unanswered: int
    """Turns that have not ended, and events that are not yet sorted into one."""
    running: int
    waiting: int
    """Turns that wait for a person's answer, or for a time."""
    dead: int
    oldest_wait: float | None
    """Seconds for which the first message of the queue has been due."""
    last_poll: float | None
    """Seconds since the platform last answered the receiver."""
    is_down: bool
    """Messages that should flow do not."""
    findings: list[Finding]
    hosts: list[ServingHost]


class Accounts(Shown):
    """Each account that is configured, or has work in the store."""

    accounts: list[Account]


class Findings(Shown):
    """What was checked, and what is wrong."""

    findings: list[Finding]


class Chat(Given):
    """A conversation, or one of its threads."""

    address: Address
    thread: PlatformId | None = None


@router.get("/v1/accounts")
async def list_accounts(operator: TheOperator) -> Accounts:
    """What `msglife status` shows."""
    return Accounts.model_validate({"accounts": await operator.status()})


@router.post("/v1/accounts/{name}/pause", responses=_UNKNOWN)
async def pause_account(name: str, operator: TheOperator) -> Account:
    """Stop sending and receiving, also across restarts. Messages are still accepted."""
    with looking_up("name"):
        return Account.model_validate(await operator.pause(name))


@router.post("/v1/accounts/{name}/resume", responses=_UNKNOWN)
async def resume_account(name: str, operator: TheOperator) -> Account:
    """Lift a pause, whoever caused it."""
    with looking_up("name"):
        return Account.model_validate(await operator.resume(name))


@router.post("/v1/doctor")
async def doctor(operator: TheOperator) -> Findings:
    """Check the store, the plugins, and each account's credentials with its platform."""
    return Findings.model_validate({"findings": await operator.doctor()})


@router.post("/v1/state/erase")
async def erase_state(chat: Chat, operator: TheOperator) -> Count:
    """Erase `turn.state` in a chat, or in one of its threads. Count those that had any."""
    with blaming("address"):
        return Count(count=await operator.erase_state(chat.address, thread=chat.thread))
