import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import apsw
import pytest

from msglife_core import AddressError, ConfigError, Outbox, StoreError
from msglife_core.testing import FakeChat


def test_a_script_sends_and_waits_with_no_worker(msglife_store):
    chat = FakeChat()
    with Outbox(msglife_store, {"bot": chat.account()}) as outbox:
        id = outbox.send(chat.address, "one").receipt.primary_id
        outbox.edit(chat.address, id, "two")
        outbox.react(chat.address, id, "👍")
        outbox.delete(chat.address, outbox.send(chat.address, "oops").receipt.primary_id)
    assert [(m.text, m.reactions) for m in chat.messages()] == [("two", ["👍"])]


def test_enqueue_never_takes_the_account(msglife_store, caplog):
    chat = FakeChat()
    with Outbox(msglife_store, {"bot": chat.account()}) as outbox:
        queued = outbox.enqueue(chat.address, "x")
        assert outbox.result(queued.id).status == "queued"
    assert chat.faults.requests == []
    assert "no process will deliver" in caplog.text


def test_threads_share_one_and_keep_their_order(msglife_store):
    def send_all(room):
        return [outbox.send(f"bot:{room}", str(n)).status for n in range(20)]

    chat = FakeChat()
    with Outbox(msglife_store, {"bot": chat.account()}) as outbox, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(send_all, "abcd")) == [["sent"] * 20] * 4
    assert all(chat.texts(room) == [str(n) for n in range(20)] for room in "abcd")


def test_errors_reach_the_caller_plainly(tmp_path):
    with pytest.raises(ConfigError):
        Outbox(tmp_path / "bot.db", {"nonesuch": {}})
    with pytest.raises(StoreError, match="is a folder"):
        Outbox(tmp_path, {"console": {}}).enqueue("console:me", "x")
    with Outbox(tmp_path / "bot.db", {"console": {}}) as outbox, pytest.raises(AddressError):
        outbox.enqueue("me", "x")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_it_works_after_a_fork_again_and_again(tmp_path):
    script = """
        import os, sys, threading
        from msglife_core import Outbox

        outbox = Outbox("bot.db", {"console": {}})
        busy = threading.Thread(
            target=lambda: [outbox.enqueue("console:me", f"<thread {n}>") for n in range(100)]
        )
        busy.start()
        for n in range(5):
            outbox.send("console:me", f"<parent {n}>").raise_for_status()
            if (child := os.fork()) == 0:
                outbox.send("console:me", f"<child {n}>").raise_for_status()
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0
        busy.join()
        outbox.send("console:me", "<last>").raise_for_status()
    """
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(script)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=90)

    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    expected = [f"<{who} {n}>" for who in ("parent", "child") for n in range(5)]
    expected += [f"<thread {n}>" for n in range(100)]
    assert [done.stdout.count(text) for text in expected] == [1] * 110
    assert apsw.Connection(str(tmp_path / "bot.db")).pragma("integrity_check") == "ok"
