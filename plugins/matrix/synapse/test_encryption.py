"""Encrypted rooms, in which everybody but the bot uses matrix-nio."""

import json
import shutil
import sys
from contextlib import asynccontextmanager

import pytest
import signedjson.key
import signedjson.sign
from unpaddedbase64 import decode_base64

from msglife_core import Attachment, Host, Message, MsglifeError
from msglife_core.testing import Fault, crash
from msglife_matrix.simulator import MatrixSimulator

MEGOLM = {"algorithm": "m.megolm.v1.aes-sha2"}
ONE_TIME = "signed_curve25519"


@pytest.fixture
async def matrix(clock, server):
    async with MatrixSimulator(clock, server, encrypted=True).running() as simulator:
        yield simulator
    assert not simulator.breaches


@pytest.fixture
def msglife_store(tmp_path):
    return tmp_path / "store" / "msglife.db"


@pytest.fixture
def paused(start_host, matrix, bot, to, until):
    """Runs a host that must pause, saying `words`, and keep what it is given."""

    async def paused(words, **settings):
        async with start_host(matrix, [bot], **settings) as host:
            queued = await host.enqueue(to, "kept")
            await until(lambda: bot.was_told(words))
            assert (await host.result(queued.id)).status == "queued"
        return queued.id

    return paused


def id_of(result):
    return result.raise_for_status().receipt.primary_id


async def event(matrix, room, id):
    return await matrix.person.call("GET", f"rooms/{room}/event/{id}")


async def session_of(matrix, room, id):
    return (await event(matrix, room, id))["content"]["session_id"]


async def reads(matrix, user, room, id):
    """What this device would make of the event, even if a server leaked it. None without a key."""
    try:
        return (await user.nio.decrypt(room, await event(matrix, room, id)))["content"]["body"]
    except ValueError:
        return None


async def set_state(matrix, room, type, content):
    await matrix.person.call("PUT", f"rooms/{room}/state/{type}/", content)


async def claim(matrix, user):
    wanted = {"one_time_keys": {user.id: {user.device: ONE_TIME}}}
    answer = await matrix.person.call("POST", "keys/claim", wanted)
    return next(iter(answer["one_time_keys"].get(user.id, {}).get(user.device, {}).values()), None)


async def keys_of(matrix, user):
    return await matrix.person.call("POST", "keys/query", {"device_keys": {user.id: []}})


async def is_cross_signed(matrix, user):
    """Checked with the library that Synapse uses."""
    keys = await keys_of(matrix, user)
    chain = [keys[kind][user.id] for kind in ("master_keys", "self_signing_keys")]
    try:
        for signer, signed in zip(
            chain, [chain[1], keys["device_keys"][user.id][user.device]], strict=True
        ):
            ((name, public),) = signer["keys"].items()
            key = signedjson.key.decode_verify_key_bytes(name, decode_base64(public))
            signedjson.sign.verify_signed_json(signed, user.id, key)
    except signedjson.sign.SignatureVerifyException:
        return False
    return True


async def set_up_cross_signing(matrix, user):
    """As a client would. Returns a function that signs a device of the user's."""

    def new_key(usage):
        key = signedjson.key.generate_signing_key("")
        key.version = public = signedjson.key.encode_verify_key_base64(key.verify_key)
        return key, {"user_id": user.id, "usage": [usage], "keys": {f"ed25519:{public}": public}}

    async def sign(login):
        keys = (await keys_of(matrix, user))["device_keys"][user.id][login.device]
        signed = signedjson.sign.sign_json(keys, user.id, signer)
        await user.call("POST", "keys/signatures/upload", {user.id: {login.device: signed}})

    (master, master_key), (signer, signer_key) = new_key("master"), new_key("self_signing")
    signer_key = signedjson.sign.sign_json(signer_key, user.id, master)
    identity = {"master_key": master_key, "self_signing_key": signer_key}
    await user.call("POST", "keys/device_signing/upload", identity)
    return sign


@asynccontextmanager
async def keys_held_back(user, *, for_ever=False):
    """Their client's room keys are on a slow way, and arrive when the block ends."""
    client, held = user.nio.client, []
    share = client.olm.share_group_session_parallel

    def hold(*arguments, **options):
        held.extend(body for _, body in share(*arguments, **options))
        return []

    client.olm.share_group_session_parallel = hold
    yield
    client.olm.share_group_session_parallel = share
    for body in [] if for_ever else held:
        await user.call("PUT", f"sendToDevice/m.room.encrypted/{id(body)}", body)


class TestSending:
    async def test_every_kind_of_post_is_read_by_the_person_and_not_by_the_server(
        self, start_host, matrix, room, to, until
    ):
        async def deltas():
            yield "secret draft"
            await until(lambda: "secret draft" in matrix.chats.texts(room))
            yield " done"

        root = await matrix.new_thread(room)
        file = Attachment(b"secret bytes" * 20_000, name="secret.png")
        async with start_host(matrix) as host:
            photo = id_of(await host.send(to, Message("secret", attachments=file, thread=root)))
            id_of(await host.edit(to, photo, "secret caption"))
            id_of(await host.react(to, photo, "👍"))
            id_of(await host.send(to, deltas()))
            id_of(await host.send(to, Message("secret?", buttons=["secret choice"])))
            id_of(await host.delete(to, id_of(await host.send(to, "secret mistake"))))

        shown, streamed, question = matrix.chats.from_bot(room)
        assert (shown.text, shown.thread, shown.reactions) == ("secret caption", root, ["👍"])
        assert shown.files == [("secret.png", file.source)]
        assert shown.wire["file"]["url"], "The edit lost the file."
        assert (streamed.text, "secret choice" in question.text) == ("secret draft done", True)
        history = await matrix.person.call("GET", f"rooms/{room}/messages", dir="b", limit=100)
        assert "secret" not in json.dumps(history)
        assert b"secret" not in await matrix.person.download({"url": shown.wire["file"]["url"]})
        assert not [url for _, url in matrix.requests if "secret.png" in str(url)]

    @pytest.mark.parametrize("is_first_plain", [False, True])
    async def test_a_broadcast_shares_an_upload_only_among_rooms_of_a_kind(
        self, start_host, matrix, msglife_store, clock, is_first_plain
    ):
        plain = [await matrix.new_conversation(initial_state=[]) for _ in range(2)]
        encrypted = [await matrix.new_conversation() for _ in range(2)]
        first, rest = (plain, encrypted) if is_first_plain else (encrypted, plain)
        photo = Message(attachments=Attachment(b"pixels", name="sale.png"))
        async with start_host(matrix) as host:
            for rooms in (first, rest):
                sale = await host.broadcast([f"bot:{room}" for room in rooms], photo, key="sale")
                await clock.run(sale.wait(), within=600)

        shown = {room: matrix.chats.from_bot(room)[0] for room in (*plain, *encrypted)}
        assert all(message.files == [("sale.png", b"pixels")] for message in shown.values())
        assert ["file" in message.wire for message in shown.values()] == [False, False, True, True]
        assert len({shown[room].wire.get("file", shown[room].wire)["url"] for room in first}) == 1
        files = (path for path in msglife_store.parent.rglob("*") if path.is_file())
        stored = b"".join(path.read_bytes() for path in files)
        assert shown[encrypted[0]].wire["file"]["key"]["k"].encode() not in stored

    async def test_the_fullest_edit_still_fits_an_event(self, start_host, matrix, room, to):
        root = await matrix.new_thread(room)
        file = Attachment(b"1", name="\U0001f600" * 60)
        async with start_host(matrix) as host:
            message = Message("short", attachments=file, thread=root, reply_to=root)
            longest = "\U0001f600" * 10_240
            id_of(await host.edit(to, id_of(await host.send(to, message)), longest))

        assert matrix.chats.texts(room) == [longest]

    @pytest.mark.parametrize("fault", [Fault.STALL, Fault.POST_THEN_STALL])
    async def test_what_was_queued_or_cut_before_a_room_was_encrypted_shows_once(
        self, start_host, matrix, until, fault
    ):
        room = await matrix.new_conversation(initial_state=[])
        matrix.faults.inject(fault)
        async with start_host(matrix) as host:
            await host.enqueue(f"bot:{room}", "cut")
            last = await host.enqueue(f"bot:{room}", "queued")
            await until(lambda: matrix.faults.requests)
            await until(lambda: not fault.posts_first or matrix.chats.texts(room))
            await crash(host)
        await set_state(matrix, room, "m.room.encryption", MEGOLM)
        async with start_host(matrix) as host:
            id_of(await host.result(last.id, wait=60))

        assert matrix.chats.texts(room) == ["cut", "queued"]
        assert len(matrix.ciphertexts) == (1 if fault.posts_first else 2)

    async def test_a_cut_send_is_found_by_a_new_device_that_has_no_key_to_it(
        self, start_host, matrix, room, to, until
    ):
        matrix.faults.inject(Fault.POST_THEN_STALL)
        async with start_host(matrix) as host:
            queued = await host.enqueue(to, "in doubt")
            await until(lambda: matrix.chats.texts(room))
            await crash(host)
        await matrix.bot.log_in(matrix.bot.id)
        async with start_host(matrix, passphrase="the first one was lost") as host:
            found = id_of(await matrix.clock.run(host.result(queued.id, wait=60)))
            id_of(await host.send(to, "next"))

        assert matrix.chats.texts(room) == ["in doubt", "next"]
        assert found == matrix.chats.from_bot(room)[0].id

    async def test_members_and_devices_read_only_what_was_sent_while_they_were_there(
        self, start_host, matrix, room, to
    ):
        guest = await matrix.new_user("Guest")
        async with start_host(matrix) as host:
            sent = [id_of(await host.send(to, "before"))]
            await guest.join(room)
            laptop = await matrix.new_device(matrix.person)
            sent.append(id_of(await host.send(to, "during")))
            assert [await reads(matrix, laptop, room, id) for id in sent] == [None, "during"]
            await guest.call("POST", f"rooms/{room}/leave", {})
            sent.append(id_of(await host.send(to, "guest gone")))
            await laptop.call("POST", "logout", {})
            sent.append(id_of(await host.send(to, "laptop gone")))

        assert [await reads(matrix, guest, room, id) for id in sent] == [None, "during", None, None]
        sessions = [await session_of(matrix, room, id) for id in sent]
        assert [sessions.index(session) for session in sessions] == [0, 0, 2, 3]

    async def test_a_session_lasts_through_restarts_until_the_rooms_limits(
        self, start_host, matrix, room, to, clock
    ):
        limits = {"rotation_period_msgs": 2, "rotation_period_ms": 600_000}
        await set_state(matrix, room, "m.room.encryption", MEGOLM | limits)
        sessions = []
        for wait in (0, 0, 0, 601):
            clock.jump(wait)
            async with start_host(matrix) as host:
                sessions.append(await session_of(matrix, room, id_of(await host.send(to, "hi"))))

        assert [sessions.index(session) for session in sessions] == [0, 0, 2, 3]

    async def test_a_message_waits_while_nobody_has_a_one_time_key(
        self, start_host, matrix, room, to, clock
    ):
        while await claim(matrix, matrix.person):
            pass
        async with start_host(matrix) as host:
            queued = await clock.run(host.send(to, "patient", timeout=3))
            assert (queued.status, matrix.faults.requests) == ("queued", [])
            assert "one-time keys" in queued.failure.detail
            laptop = await matrix.new_device(matrix.person)
            # The simulator reads as the first device, which is left out for now.
            id = id_of(await clock.run(host.result(queued.id, wait=3600)))
            assert await reads(matrix, laptop, room, id) == "patient"
            assert "cannot be decrypted" in matrix.breaches.pop()

            matrix.person.nio.client.olm.uploaded_key_count = 45
            await matrix.person.nio.client.keys_upload()
            id_of(await host.send(to, "next"))

        assert await reads(matrix, matrix.person, room, id) == "patient"

    async def test_a_key_that_fails_to_go_out_holds_its_message_back(
        self, start_host, matrix, room, to, until
    ):
        matrix.broken["/sendToDevice/"] = Fault.STALL
        async with start_host(matrix) as host:
            queued = await host.enqueue(to, "readable")
            await until(lambda: any("sendToDevice" in url.path for _, url in matrix.requests))
            await crash(host)
        assert not matrix.ciphertexts
        matrix.broken.clear()
        async with start_host(matrix) as host:
            id_of(await host.result(queued.id, wait=60))

        assert matrix.chats.texts(room) == ["readable"]

    @pytest.mark.parametrize("is_announced", [True, False], ids=["restored", "copied back"])
    async def test_an_old_store_uses_no_ratchet_again(
        self, start_host, matrix, room, to, clock, msglife_store, tmp_path, is_announced
    ):
        other = await matrix.new_conversation()
        async with start_host(matrix) as host:
            id_of(await host.send(to, "one"))
            async with Host(msglife_store, clock=clock) as beside:
                await beside.operator.backup(tmp_path / "backup.db")
            id_of(await host.send(f"bot:{other}", "advances Olm"))
            id_of(await host.send(to, "advances Megolm"))
        if is_announced:
            await Host(msglife_store, clock=clock).operator.restore(tmp_path / "backup.db")
        else:
            shutil.rmtree(msglife_store.parent)
            msglife_store.parent.mkdir()
            shutil.copy(tmp_path / "backup.db", msglife_store)
        async with start_host(matrix) as host:
            for where in (other, room) if is_announced else (room, other):
                id_of(await host.send(f"bot:{where}", "after"))

        assert matrix.chats.texts(room) == ["one", "advances Megolm", "after"]
        assert matrix.chats.texts(other) == ["advances Olm", "after"]


class TestReceiving:
    async def test_an_invitation_a_file_a_reply_and_an_edit(
        self, serve, matrix, bot, until, msglife_store
    ):
        async def describe(turn):
            files = [await file.read() for file in turn.attachments]
            return f"{turn.text}|{turn.quoted}|{files}|{turn.sender.is_verified}"

        async with serve(describe, accept_invites=["*"]) as host:
            room = await matrix.new_room(preset="private_chat", invite=[matrix.bot.id])
            await until(lambda: any("/join/" in url.path for _, url in matrix.requests))
            (sent,) = await matrix.send_files(room, {"a.csv": b"a,b"}, "figures")
            await until(lambda: matrix.chats.texts(room))
            await host.edit(f"bot:{room}", matrix.chats.from_bot(room)[0].id, "sure?")
            reply = await matrix.reply(matrix.chats.from_bot(room)[0], "yse")
            await until(lambda: len(matrix.chats.texts(room)) == 2)
            await matrix.correct(reply, "yes")
            await until(lambda: len(matrix.chats.texts(room)) == 3)

        assert matrix.chats.from_bot(room)[0].earlier_texts == ["figures||[b'a,b']|True"]
        assert matrix.chats.texts(room)[1:] == ["yse|sure?|[]|True", "yes|sure?|[]|True"]
        stored = b"".join(
            path.read_bytes() for path in msglife_store.parent.iterdir() if path.is_file()
        )
        assert b"figures" in stored
        for secret in (sent.wire["file"]["key"]["k"], matrix.account()["passphrase"]):
            assert secret.encode() not in stored

    async def test_a_file_that_the_server_swapped_gives_no_byte(
        self, serve, matrix, room, bot, listen, until
    ):
        real, other = await matrix.person.upload(b"pay 1"), await matrix.person.upload(b"pay 9")
        file = real["file"] | {"url": other["file"]["url"]}
        async with serve(listen):
            await matrix.person.write(room, "a.txt", {"msgtype": "m.file", "file": file})
            await until(lambda: bot.turns)
            with pytest.raises(MsglifeError, match="not the file that was sent"):
                await anext(bot.turns[0].attachments[0].chunks())

    async def test_messages_wait_for_a_late_key_through_a_restart_and_hold_up_no_other(
        self, serve, matrix, room, bot, listen, until
    ):
        other = await matrix.new_user("Other")
        await other.join(room)
        async with keys_held_back(matrix.person), serve(listen, require_mention=False):
            await matrix.person.write(room, "one")
            withdrawn = await matrix.person.write(room, "withdrawn")
            await matrix.person.write(room, "two")
            await other.write(room, "meanwhile")
            await until(lambda: bot.turns)
            await matrix.person.redact(room, withdrawn)
        async with serve(listen, require_mention=False):
            await matrix.person.write(room, "three")
            await until(lambda: len(bot.turns) == 4)

        assert bot.heard == ["meanwhile", "one", "two", "three"]
        assert {turn.sender.name for turn in bot.turns[1:]} == {"Person"}

    async def test_a_key_that_never_comes_is_reported(self, serve, matrix, room, bot, clock, until):
        async with keys_held_back(matrix.person, for_ever=True), serve(poll_seconds=0.2):
            await matrix.person.write(room, "lost")
            # A new Olm session is what has a current client send its keys again.
            await until(lambda: any("sendToDevice" in url.path for _, url in matrix.requests))
            assert not bot.dropped
            clock.jump(3601)
            await until(lambda: bot.dropped)

        assert (bot.heard, bot.dropped) == ([], [("", "unreadable")])

    async def test_replayed_stolen_damaged_and_plain_events_are_not_the_senders(
        self, serve, matrix, room, bot, until, caplog
    ):
        person, other = matrix.person, await matrix.new_user("Other")
        await other.join(room)
        settings = {"require_mention": False, "allow_from": [person.id, other.id]}
        async with serve(**settings):
            original = await person.write(room, "pay")
            await until(lambda: matrix.chats.texts(room))
        content = (await event(matrix, room, original))["content"]
        damaged = content | {"ciphertext": content["ciphertext"][:-4] + "AAAA"}
        for sender, copy in ((person, content), (other, content), (person, damaged)):
            await sender.post_as_it_is(room, copy, "m.room.encrypted")
        plain = {"msgtype": "m.text", "body": "pay more"}
        edit = {
            "m.new_content": plain,
            "m.relates_to": {"rel_type": "m.replace", "event_id": original},
        }
        await person.post_as_it_is(room, plain | edit)
        await person.post_as_it_is(room, plain)
        async with serve(**settings):
            await until(lambda: len(bot.dropped) == 5)

        assert bot.heard == ["pay"]
        assert bot.dropped == [("", "unreadable")] * 4 + [("pay more", "unverified")]
        assert "replays an earlier message" in caplog.text

    async def test_a_latecomer_cannot_have_an_earlier_message_quoted(
        self, serve, matrix, room, bot, until
    ):
        latecomer = await matrix.new_user("Latecomer")
        async with serve(require_mention=False):
            secret = await matrix.person.write(room, "secret")
            await latecomer.join(room)
            await latecomer.write(
                room, "what?", {"m.relates_to": {"m.in_reply_to": {"event_id": secret}}}
            )
            await until(lambda: len(bot.turns) == 2)

        assert bot.turns[1].quoted == "[Not shown: an earlier message]"

    async def test_the_bot_is_reached_when_its_one_time_keys_ran_out_while_it_was_down(
        self, serve, matrix, room, bot, until
    ):
        async def is_replenished():
            answer = await matrix.bot.call("POST", "keys/upload", {})
            return answer["one_time_key_counts"][ONE_TIME] == 50

        async with serve():
            pass
        while not (await claim(matrix, matrix.bot)).get("fallback"):
            pass
        await matrix.person.write(room, "by the fallback key")
        async with serve():
            await until(lambda: bot.turns)
            await until(is_replenished)

        assert bot.heard == ["by the fallback key"]


class TestTrust:
    @pytest.mark.parametrize("trusts", [False, True])
    async def test_a_device_that_its_owner_has_not_signed(
        self, serve, matrix, room, to, bot, until, trusts
    ):
        sign = await set_up_cross_signing(matrix, matrix.person)
        await sign(matrix.person)
        unsigned = await matrix.new_device(matrix.person)
        async with serve(allow_from=[matrix.person.id], trust_unsigned_devices=trusts) as host:
            id = id_of(await host.send(to, "secret"))
            to_device = (await unsigned.call("GET", "sync"))["to_device"]["events"]
            assert await reads(matrix, unsigned, room, id) == ("secret" if trusts else None)
            await unsigned.write(room, "before")
            await until(lambda: bot.turns or bot.dropped)
            await sign(unsigned)
            await unsigned.write(room, "after")
            await until(lambda: "re: after" in matrix.chats.texts(room))

        assert (
            await reads(matrix, unsigned, room, matrix.chats.from_bot(room)[-1].id) == "re: after"
        )
        assert bot.dropped == ([] if trusts else [("before", "unverified")])
        assert [e["content"].get("code") for e in to_device] == [None if trusts else "m.unverified"]

    async def test_a_new_device_in_a_new_store_is_signed_by_the_same_identity(
        self, start_host, matrix, room, to, msglife_store, paused
    ):
        async with start_host(matrix) as host:
            id_of(await host.send(to, "first"))
        assert await is_cross_signed(matrix, matrix.bot)
        identity = (await keys_of(matrix, matrix.bot))["master_keys"]
        shutil.rmtree(msglife_store.parent)
        kept = await paused("are in another store or client")
        await matrix.bot.log_in(matrix.bot.id)
        async with start_host(matrix) as host:
            id_of(await host.result(kept, wait=60))

        assert matrix.chats.texts(room) == ["first", "kept"]
        assert await is_cross_signed(matrix, matrix.bot)
        assert (await keys_of(matrix, matrix.bot))["master_keys"] == identity

    async def test_another_clients_identity_is_left_alone(self, start_host, matrix, to, caplog):
        await set_up_cross_signing(matrix, matrix.bot)
        identity = (await keys_of(matrix, matrix.bot))["master_keys"]
        async with start_host(matrix) as host:
            id_of(await host.send(to, "encrypted all the same"))

        assert "set recovery_key" in caplog.text
        assert (await keys_of(matrix, matrix.bot))["master_keys"] == identity


class TestSettings:
    async def test_a_wrong_or_missing_passphrase_or_extra_keeps_the_queue(
        self, start_host, matrix, room, to, paused, monkeypatch
    ):
        async with start_host(matrix) as host:
            id_of(await host.send(to, "first"))
        await paused("stored under another passphrase", passphrase="not the passphrase at all")
        await paused("has encryption keys, but no passphrase", passphrase="")
        with monkeypatch.context() as without_extra:
            without_extra.setitem(sys.modules, "vodozemac", None)
            for name in [name for name in sys.modules if "msglife_matrix.encryption." in name]:
                without_extra.delitem(sys.modules, name)
            last = await paused("needs vodozemac; install msglife-matrix's `encryption` extra")
        assert len(matrix.faults.requests) == 1
        async with start_host(matrix) as host:
            id_of(await host.result(last, wait=60))

        assert matrix.chats.texts(room) == ["first", *["kept"] * 3]

    async def test_what_failed_for_want_of_a_passphrase_goes_out_once_there_is_one(
        self, start_host, matrix, room, to, until
    ):
        async with start_host(matrix, passphrase="") as host:
            refused = await host.send(to, "secret")
        assert (refused.status, matrix.faults.requests) == ("failed", [])
        assert "give the account a passphrase" in refused.failure.detail
        async with start_host(matrix):
            await until(lambda: matrix.chats.texts(room))

        assert matrix.chats.texts(room) == ["secret"]
