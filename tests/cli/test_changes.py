from datetime import datetime, timedelta

import click
import pytest

from msglife_core.cli._times import later_time


async def test_a_reminder_is_moved_and_another_cancelled(msglife, platform, until):
    await msglife.bot()
    for key in ("kept", "dropped"):
        assert (await msglife("send", "bot:room", key, "--key", key, "--at", "2h")).code == 3
    assert (await msglife("cancel", "bot:room", "--key", "dropped")).code == 0
    assert not platform.rooms
    assert (await msglife("reschedule", "bot:room", "--key", "kept", "--at", "0s")).code == 0
    await until(lambda: platform.rooms["room"])

    late = await msglife("cancel", "bot:room", "--key", "kept")
    assert (late.code, "too late: message 1 is" in late.err) == (1, True)
    unknown = await msglife("reschedule", "bot:room", "--key", "typo", "--at", "1h", "--json")
    assert (unknown.code, unknown.records) == (1, [{"in_time": False}])
    assert platform.rooms["room"] == ["kept"]


async def test_an_upsert_edits_its_one_message(msglife, numbered):
    assert (await msglife("upsert", "bot:1", "10% done", "--key", "job")).code == 0
    assert numbered.rooms["1"] == ["10% done"]
    assert (await msglife("upsert", "bot:1", "--key", "job", stdin=b"Done\n")).code == 0
    assert numbered.rooms["1"] == ["Done"]


async def test_the_last_fallback_that_was_tried_decides(msglife, platform):
    fallbacks = ("--fallback", "bot:flaky", "--fallback", "bot:ops", "--fallback", "bot:unused")
    sent = await msglife("send", "bot:gone", "Down", *fallbacks)

    assert (sent.code, "to bot:ops is sent" in sent.out) == (0, True)
    assert "to bot:gone is failed" in sent.err
    assert ("Down" in platform.rooms["ops"][0], platform.rooms["unused"]) == (True, [])


def test_a_clock_time_is_the_next_that_the_clock_shows():
    now = datetime.now().astimezone()
    for hours in (-2, 2):
        shown = f"{now + timedelta(hours=hours):%H:%M}"
        assert now < later_time(shown) < now + timedelta(hours=25)
        assert f"{later_time(shown):%H:%M}" == shown
    assert later_time("tomorrow 12:00").date() > now.date()
    for unclear in ("9", "1430", "soon", "99999999999d"):
        with pytest.raises(click.BadParameter):
            later_time(unclear)


async def test_send_imports_none_of_the_other_commands(msglife):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    script += "from msglife_core.cli import main; main()"
    loaded = (await msglife("send", "console:me", "hi", python=("-c", script))).out.split()

    assert "msglife_core.cli._send" in loaded
    unwanted = ("rich.", "._broadcast", "._changes", "._inbound.turn", "._operations")
    assert not [name for name in loaded if any(part in name for part in unwanted)]
