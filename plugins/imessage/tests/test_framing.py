"""Both ends of the pipe against JSON-RPC libraries that know nothing of this package."""

import json
import sys
import textwrap
from contextlib import asynccontextmanager

import anyio
import jsonrpcclient
import pytest
from anyio.streams.buffered import BufferedByteReceiveStream
from jsonrpc.jsonrpc2 import JSONRPC20Request

from msglife_core.sdk import PlatformError, Posted
from msglife_imessage import Settings
from msglife_imessage.client import Imsg

AWKWARD = 'two\nlines, "quotes", \\, \u2028, 茶 and 🫖'

SERVER = """
    import sys
    from jsonrpc import JSONRPCResponseManager, dispatcher

    dispatcher["status"] = lambda: {"version": "0.15.1", "database": {"ready": True}}
    dispatcher["repeat"] = lambda text: {"text": text}
    for line in sys.stdin:
        print(JSONRPCResponseManager.handle(line, dispatcher).json, flush=True)
"""


class Peer:
    """A client made of jsonrpcclient alone."""

    def __init__(self, process):
        self.process = process
        self.stdout = BufferedByteReceiveStream(process.stdout)

    async def write(self, line):
        await self.process.stdin.send(line.encode() + b"\n")

    async def read(self):
        return (await self.stdout.receive_until(b"\n", 1 << 20)).decode()

    async def call(self, method, **params):
        request = jsonrpcclient.request(method, params)
        await self.write(json.dumps(request))
        answer = jsonrpcclient.parse_json(await self.read())
        assert answer.id == request["id"]
        return answer


@asynccontextmanager
async def connect(mac):
    async with await anyio.open_process(mac.account()["command"]) as process:
        yield Peer(process)


async def test_the_channels_client_works_with_an_independent_server():
    settings = Settings(command=[sys.executable, "-c", textwrap.dedent(SERVER), "rpc"])
    async with anyio.create_task_group() as tasks:
        child = await Imsg(settings, tasks).ready()
        assert await child.call("repeat", text=AWKWARD * 9000) == {"text": AWKWARD * 9000}
        for method, code, posted in [
            ("missing", -32601, Posted.NO),
            ("repeat", -32602, Posted.NO),
        ]:
            with pytest.raises(PlatformError, match=str(code)) as caught:
                await child.mutate(method)
            assert caught.value.failure.posted is posted
        tasks.cancel_scope.cancel()


async def test_an_independent_client_can_send_and_watch(mac, chat):
    async with connect(mac) as peer:
        sent = await peer.call("send", to=chat, text=AWKWARD)
        assert mac.chats.find(chat, sent.result["guid"]).text == AWKWARD

        await peer.call("watch.subscribe", since_rowid=-1)
        notification = JSONRPC20Request.from_json(await peer.read())
        assert notification.is_notification
        assert notification.params["message"]["text"] == AWKWARD


async def test_the_simulator_refuses_as_json_rpc_says(mac, chat):
    async with connect(mac) as peer:
        await peer.write(jsonrpcclient.notification_json("missing"))
        assert (await peer.call("missing")).code == -32601
        assert (await peer.call("chats.list", limit="5")).code == -32602
        assert (await peer.call("chats.list", limit=True)).code == -32602
        assert (await peer.call("send", to=chat, text="x", attempt_id="x")).code == -32602
        for line, code in [("{", -32700), ("[]", -32600)]:
            await peer.write(line)
            error = jsonrpcclient.parse_json(await peer.read())
            assert (error.code, error.id) == (code, None)


async def test_reads_overtake_sends_and_queued_sends_outlive_the_input(mac, chat):
    async with connect(mac) as peer:
        with mac.sends.held():
            for text in ("one", "two"):
                await peer.write(jsonrpcclient.request_json("send", {"to": chat, "text": text}))
            assert (await peer.call("status")).result["database"]["ready"]
            await peer.process.stdin.aclose()
            assert mac.chats.texts(chat) == []
        assert await peer.process.wait() == 0
    assert mac.chats.texts(chat) == ["one", "two"]


async def test_a_used_attempt_id_is_refused_as_retry_safe(mac, chat):
    params = {"to": chat, "text": "once", "attempt_id": "0b0e7d0c-5a4e-4c59-9d0e-3f6f1a2b3c4d"}
    async with connect(mac) as peer:
        await peer.call("send.tracked", **params)
        assert (await peer.call("send.tracked", **params)).data["retry_safe"]
    assert mac.chats.texts(chat) == ["once"]


async def test_a_send_left_in_flight_blocks_only_mutations(mac, chat):
    mac.quirks.disposition = ("still_in_flight", False)
    async with connect(mac) as peer:
        assert (await peer.call("send", to=chat, text="a")).code == -32001
        assert (await peer.call("send", to=chat, text="b")).code == -32004
        assert (await peer.call("chats.list")).result["chats"]
