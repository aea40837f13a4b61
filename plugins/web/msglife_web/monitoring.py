"""`/healthz`, for a supervisor, and `/metrics`, for Prometheus."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import anyio
from attrs import frozen
from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pydantic import BaseModel

from msglife_core import Host, MsglifeError
from msglife_core.operations import AccountMetrics

from .problems import Refusal, described, log
from .routing import OPERATORS, TheOperator, router_for
from .tokens import Role

health_router = APIRouter(tags=["monitoring"])
metrics_router = router_for(OPERATORS | {Role.SCRAPER}, "monitoring")

_SECONDS_BETWEEN_CHECKS = 1
_PROMETHEUS_TEXT = "text/plain; version=0.0.4"

_Reading = Callable[[AccountMetrics], float | None]


def _turn_time(name: str) -> _Reading:
    return lambda metrics: getattr(metrics.turn_times, name) if metrics.turn_times else None


# A gauge's name, its help, and its value for an account. None leaves that account out.
_GAUGES: Sequence[tuple[str, str, _Reading]] = (
    ("account_up", "1 unless messages that should flow do not.", lambda m: not m.status.is_down),
    ("account_paused", "1 while it is paused.", lambda m: m.status.state == "paused"),
    ("last_poll_age_seconds", "Since the platform last answered.", lambda m: m.status.last_poll),
    ("queued_messages", "Due, and not yet settled.", lambda m: m.status.queued),
    ("queue_age_seconds", "Since the oldest fell due.", lambda m: m.status.oldest_wait or 0),
    ("scheduled_messages", "Waiting for their time.", lambda m: m.status.scheduled),
    ("held_messages", "In doubt, and kept for an operator.", lambda m: m.status.held),
    ("failed_messages", "Failed, and neither retried nor cancelled.", lambda m: m.status.failed),
    ("sent_per_minute", "In the last whole minute.", lambda m: m.minutes[-2].sent),
    ("undelivered_per_minute", "In the last whole minute.", lambda m: m.minutes[-2].undelivered),
    ("open_turns", "Not yet ended.", lambda m: m.status.unanswered),
    ("running_turns", "With their handler now.", lambda m: m.status.running),
    ("waiting_turns", "Waiting for a person, or a time.", lambda m: m.status.waiting),
    ("dead_letters", "Turns that were given up.", lambda m: m.status.dead),
    ("turn_median_seconds", "In the last hour.", _turn_time("median")),
    ("turn_p95_seconds", "In the last hour.", _turn_time("p95")),
    ("turn_max_seconds", "In the last hour.", _turn_time("longest")),
)


class Health(BaseModel):
    """The process and its store work."""

    status: Literal["ok"]


class StoreCheck:
    """Anybody may ask, so all who ask within a second share one write to the store."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._lock = anyio.Lock()
        self._checked_at = -math.inf
        self._works = True

    async def works(self) -> bool:
        async with self._lock:
            if time.monotonic() - self._checked_at >= _SECONDS_BETWEEN_CHECKS:
                self._works = await self._check()
                self._checked_at = time.monotonic()
            return self._works

    async def _check(self) -> bool:
        try:
            await self._host.operator.check_store()
        except MsglifeError as error:
            if self._works:
                log.warning("/healthz answers 503. %s", error)
            return False
        return True


@frozen
class _Gauges(Collector):
    """One scrape's figures. Their only label is the account, so no chat is named."""

    accounts: Sequence[AccountMetrics]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, meaning, read in _GAUGES:
            gauge = GaugeMetricFamily(f"msglife_{name}", meaning, labels=["account"])
            for account in self.accounts:
                if (value := read(account)) is not None:
                    gauge.add_metric([account.status.name], value)
            yield gauge


@health_router.get("/healthz", responses=described({503: "The host or its store does not work."}))
async def get_health(request: Request) -> Health:
    """Whether this process and its store work, whatever a platform does. It needs no token."""
    if not await request.app.state.store_check.works():
        raise Refusal(503, "The host is not running, or its store is failing. The log says why.")
    return Health(status="ok")


@metrics_router.get(
    "/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
async def get_metrics(operator: TheOperator) -> Response:
    """Gauges for each account, as Prometheus text."""
    text = generate_latest(_Gauges(await operator.metrics()))
    return Response(text, media_type=_PROMETHEUS_TEXT)
