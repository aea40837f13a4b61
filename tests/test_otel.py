from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from msglife_core.otel import OpenTelemetry
from msglife_core.testing import Fault


async def test_outcomes_become_metrics_and_spans(start_host, chat, clock, echo):
    reader, exporter, tracing = InMemoryMetricReader(), InMemorySpanExporter(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(exporter))
    observer = OpenTelemetry(MeterProvider([reader]), tracing)
    chat.faults.inject(Fault.RATE_LIMIT, seconds=10)
    chat.faults.inject(Fault.PERMISSION, skip=1)
    await chat.say("room", "beep", is_bot=True)

    async with start_host(chat, [observer], handler=echo) as host:
        await clock.run(host.send(chat.address, "slow"))
        await host.send(chat.address, "refused")
        metrics = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics

    points = {metric.name: metric.data.data_points for metric in metrics}

    def counts(name, attribute):
        return {point.attributes[attribute]: point.value for point in points[name] if point.value}

    assert counts("msglife.messages", "msglife.status") == {"sent": 1, "failed": 1}
    assert counts("msglife.inbound.dropped", "msglife.reason") == {"bot": 1}
    assert counts("msglife.accounts", "msglife.state") == {"ready": 1}
    assert points["msglife.delivery.duration"][0].sum >= 10
    sent, refused = exporter.get_finished_spans()
    assert sent.end_time - sent.start_time >= 10e9
    assert (refused.status.is_ok, refused.attributes["error.type"]) == (False, "permission")
    assert "refused" not in refused.to_json()


async def test_it_is_installed_under_a_name(start_host, chat):
    async with start_host(chat, ["otel"]) as host:
        assert (await host.send(chat.address, "x")).status == "sent"
