"""An observer that reports through the OpenTelemetry API. It needs the `otel` extra.

Neither a message's text nor its conversation is reported.
"""

from opentelemetry import context, metrics, trace

from .sdk import AccountState, DropReason, Result, hookimpl

__all__ = ["OpenTelemetry"]

_NANOSECONDS = 1_000_000_000
_DURATION_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)


class OpenTelemetry:
    """Uses the global providers, unless given others."""

    def __init__(
        self,
        meter_provider: metrics.MeterProvider | None = None,
        tracer_provider: trace.TracerProvider | None = None,
    ) -> None:
        self._tracer = trace.get_tracer("msglife", tracer_provider=tracer_provider)
        meter = metrics.get_meter("msglife", meter_provider=meter_provider)
        self._settled = meter.create_counter(
            "msglife.messages", "{message}", "Outbound messages that settled, by status"
        )
        self._duration = meter.create_histogram(
            "msglife.delivery.duration",
            "s",
            "From accepting a message to its last receipt",
            explicit_bucket_boundaries_advisory=_DURATION_BUCKETS,
        )
        self._dropped = meter.create_counter(
            "msglife.inbound.dropped", "{event}", "Events kept from the handler, by reason"
        )
        self._accounts = meter.create_up_down_counter(
            "msglife.accounts", "{account}", "1 for the state that each account is in"
        )
        self._states: dict[str, AccountState] = {}

    @hookimpl
    def message_sent(self, result: Result) -> None:
        sent_at = result.receipt.parts[-1].sent_at
        self._report(result, ended_at=sent_at)
        if result.accepted_at:
            attributes = {"msglife.account": result.to.partition(":")[0]}
            self._duration.record(max(sent_at - result.accepted_at, 0), attributes)

    @hookimpl
    def message_undelivered(self, result: Result) -> None:
        self._report(result, ended_at=None)

    @hookimpl
    def inbound_dropped(self, account: str, reason: DropReason) -> None:
        self._dropped.add(1, {"msglife.account": account, "msglife.reason": reason.value})

    @hookimpl
    def account_state_changed(self, account: str, state: AccountState) -> None:
        if former := self._states.get(account):
            self._accounts.add(-1, {"msglife.account": account, "msglife.state": former.value})
        self._accounts.add(1, {"msglife.account": account, "msglife.state": state.value})
        self._states[account] = state

    def _report(self, result: Result, ended_at: float | None) -> None:
        account = result.to.partition(":")[0]
        attributes = {"msglife.account": account, "msglife.status": result.status.value}
        if result.failure:
            attributes["error.type"] = result.failure.kind.value
        self._settled.add(1, attributes)
        span = self._tracer.start_span(
            f"send {account}",
            # Delivery may be in another process than the caller's, so the span has no parent.
            context=context.Context(),
            kind=trace.SpanKind.PRODUCER,
            attributes=attributes,
            start_time=_nanoseconds(result.accepted_at),
        )
        if result.id:
            span.set_attribute("messaging.message.id", str(result.id))
        if result.failure:
            # Not its detail, in which a platform may quote the text or the conversation.
            span.set_status(trace.StatusCode.ERROR, result.failure.kind.value)
        span.end(_nanoseconds(ended_at))


def _nanoseconds(seconds: float | None) -> int | None:
    return None if seconds is None else int(seconds * _NANOSECONDS)
