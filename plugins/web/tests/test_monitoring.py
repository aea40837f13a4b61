from prometheus_client.parser import text_string_to_metric_families

from msglife_core import Host
from msglife_core.testing import Fault
from msglife_web import monitoring


async def scrape(api):
    text = (await api.get("/metrics")).text
    samples = [one for family in text_string_to_metric_families(text) for one in family.samples]
    assert all(sample.labels == {"account": "bot"} for sample in samples)
    return {sample.name.removeprefix("msglife_"): sample.value for sample in samples}, text


async def test_health_follows_the_store_and_not_the_platform(
    api, host, chat, start_host, monkeypatch
):
    monkeypatch.setattr(monitoring, "_SECONDS_BETWEEN_CHECKS", 0)
    chat.faults.inject(Fault.AUTH)
    await host.send("bot:room", "hello", timeout=0.1)
    assert (await api.get("/healthz")).json() == {"status": "ok"}

    start_host.store.fail_writes()
    failing = await api.get("/healthz")
    refused = await api.post("/v1/messages", json={"to": "bot:room", "text": "hello"})
    start_host.store.heal()

    assert (failing.status_code, refused.status_code) == (503, 503)
    assert host.operator.store not in failing.text + refused.text
    assert (await api.get("/healthz")).status_code == 200


async def test_a_host_that_is_not_running_is_not_healthy(serve, tmp_path):
    async with serve(Host(tmp_path / "bot.db")) as api:
        assert (await api.get("/healthz")).status_code == 503
        assert (await api.get("/v1/accounts")).status_code == 503


async def test_metrics_count_trouble_and_name_no_chat(api, host, chat, clock, hold, dead_letter):
    await hold("private words")
    await dead_letter("private words")
    await host.operator.pause("bot")
    await host.enqueue("bot:room", "private words")
    clock.jump(90)

    values, text = await scrape(api)

    counted = ("held_messages", "dead_letters", "queued_messages", "account_paused")
    assert [values[name] for name in counted] == [1, 1, 1, 1]
    assert 90 <= values["queue_age_seconds"] < 120
    assert values["turn_max_seconds"] > 5
    assert values["last_poll_age_seconds"] >= 90
    assert "private" not in text
    assert "room" not in text


async def test_activity_has_throughput_and_the_age_of_a_queue_that_is_stuck(api, host, chat, clock):
    chat.faults.inject(Fault.PERMISSION)
    for _ in range(3):
        await host.send("bot:room", "hello")
    await host.operator.pause("bot")
    await host.enqueue("bot:room", "stuck")
    clock.jump(300)

    minutes = (await api.get("/v1/activity")).json()["minutes"]

    assert sum(minute["sent"] for minute in minutes) == 2
    assert sum(minute["undelivered"] for minute in minutes) == 1
    assert [minute["queue_age"] // 60 for minute in minutes[-7:]] == [0, 0, 1, 2, 3, 4, 5]
