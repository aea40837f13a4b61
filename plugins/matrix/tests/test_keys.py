"""What another device can send the bot, with no server between them."""

import json
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st
from vodozemac import Account, Curve25519PublicKey, GroupSession

from msglife_core.sdk import Clock, Secret
from msglife_matrix import Settings
from msglife_matrix.decrypting import Decrypter
from msglife_matrix.encryption import room_keys
from msglife_matrix.encryption.device import MEGOLM, OLM, OwnDevice
from msglife_matrix.encryption.machine import Encryption
from msglife_matrix.encryption.secret_storage import SecretStorage
from msglife_matrix.encryption.signatures import signed, to_base64
from msglife_matrix.encryption.vault import Vault
from msglife_matrix.errors import Undecryptable
from msglife_matrix.records import Records

BOT, ADA, EVE, ROOM = "@bot:example.org", "@ada:example.org", "@eve:example.org", "!room"


def new_context():
    async def save():
        pass

    return SimpleNamespace(state={}, clock=Clock(), restored_at=None, save=save)


class Bot:
    """Its homeserver lists the devices in `listed`."""

    def __init__(self):
        self.context, self.listed, self.one_time_keys = new_context(), {}, []
        vault, account = Vault("salt", bytes(64)), Settings(token=Secret())
        self.device = OwnDevice(self, self.context, vault, BOT, "BOT", None)
        self.encryption = Encryption(account, self, self.context, vault, self.device)
        self.decrypter = Decrypter(self.encryption, self.context)

    async def request(self, *_, body):
        self.one_time_keys += [key["key"] for key in body["one_time_keys"].values()]
        return {"one_time_key_counts": {}}

    async def keys_of(self, users):
        return {"device_keys": self.listed}

    def take(self, *messages):
        self.encryption.take({"to_device": {"events": messages}})

    async def read(self, event, room=ROOM):
        read = await self.decrypter.read(room, event, "", skips_failures=False)
        return read and (read[0]["content"]["body"], read[1])


class Peer:
    def __init__(self, bot, user=ADA):
        self.bot, self.user, self.account, self.megolm = bot, user, Account(), GroupSession()
        self.curve25519 = self.account.curve25519_key.to_base64()
        self.ed25519 = self.account.ed25519_key.to_base64()
        public = {"curve25519:D": self.curve25519, "ed25519:D": self.ed25519}
        keys = {"user_id": user, "device_id": "D", "keys": public}
        self.keys = signed(keys, user, "D", lambda data: self.account.sign(data).to_base64())
        bot.listed[user] = {"D": self.keys}
        theirs = (bot.device.curve25519, bot.one_time_keys.pop())
        self.olm = self.account.create_outbound_session(
            *map(Curve25519PublicKey.from_base64, theirs)
        )

    def room_key(self, **changes):
        key = self.megolm.session_key.to_base64()
        payload = {
            "type": "m.room_key",
            "content": {"algorithm": MEGOLM, "room_id": ROOM, "session_key": key},
            "sender": self.user,
            "keys": {"ed25519": self.ed25519},
            "recipient": BOT,
            "recipient_keys": {"ed25519": self.bot.device.ed25519},
        }
        kind, body = self.olm.encrypt(json.dumps(payload | changes).encode()).to_parts()
        ciphertext = {self.bot.device.curve25519: {"type": kind, "body": to_base64(body)}}
        content = {"algorithm": OLM, "sender_key": self.curve25519, "ciphertext": ciphertext}
        return {"type": "m.room.encrypted", "sender": self.user, "content": content}

    def event(self, text="hi", **changes):
        id = f"${self.megolm.message_index}"
        payload = {"room_id": ROOM, "type": "m.room.message", "content": {"body": text}} | changes
        ciphertext = self.megolm.encrypt(json.dumps(payload).encode()).to_base64()
        content = {"algorithm": MEGOLM, "session_id": self.megolm.session_id}
        return {
            "event_id": id,
            "sender": self.user,
            "content": content | {"ciphertext": ciphertext},
        }


@pytest.fixture
async def bot():
    await (bot := Bot()).device.publish()
    return bot


@pytest.fixture
def ada(bot):
    return Peer(bot)


async def test_a_sync_that_a_crash_repeats_spoils_no_session(bot, ada, caplog):
    key, event = ada.room_key(sender_device_keys=ada.keys), ada.event()
    for _ in range(2):
        bot.take(key)
        assert await bot.read(event) == ("hi", True)

    assert not caplog.text


@pytest.mark.parametrize("field", ["sender", "recipient", "recipient_keys", "sender_device_keys"])
async def test_a_key_that_was_passed_on_from_others_is_discarded(bot, ada, field, caplog):
    eve = Peer(bot, EVE)
    theirs = {"recipient_keys": {"ed25519": eve.ed25519}, "sender_device_keys": eve.keys}
    bot.take(ada.room_key(**{field: theirs.get(field, EVE)}))

    assert await bot.read(ada.event()) is None
    assert "was discarded" in caplog.text


async def test_a_device_that_its_user_does_not_list_is_not_verified(bot, ada):
    forger = Peer(bot, ADA)
    bot.listed[ADA] = {"D": ada.keys}
    bot.take(forger.room_key(sender_device_keys=forger.keys))

    assert await bot.read(forger.event()) == ("hi", False)


async def test_a_key_must_name_the_signing_key_of_its_device(bot, ada):
    bot.take(ada.room_key(keys={"ed25519": Peer(bot, EVE).ed25519}))

    with pytest.raises(Undecryptable, match="poses as another"):
        await bot.read(ada.event())


async def test_nobody_takes_over_anothers_session(bot, ada):
    eve = Peer(bot, EVE)
    eve.megolm = ada.megolm
    bot.take(ada.room_key(), eve.room_key())
    event = ada.event()

    with pytest.raises(Undecryptable, match="somebody other than its sender"):
        await bot.read(event | {"sender": EVE})
    assert await bot.read(event) == ("hi", True)


@pytest.mark.parametrize(
    "inside", [{"room_id": "!other"}, {"type": "m.room.redaction"}, {"content": "hi"}]
)
async def test_what_is_inside_must_be_a_message_for_this_room(bot, ada, inside):
    bot.take(ada.room_key())

    with pytest.raises(Undecryptable, match="it holds"):
        await bot.read(ada.event(**inside))


async def test_a_replay_is_refused_after_its_index_is_forgotten(bot, ada, monkeypatch):
    monkeypatch.setattr(room_keys, "_INDEXES_REMEMBERED", 3)
    bot.take(ada.room_key())
    events = [ada.event() for _ in range(10)]
    sizes = set()
    for event in events:
        await bot.read(event)
        sizes |= {len(record["read"]) for record in bot.context.state.values() if "read" in record}

    assert max(sizes) == 3
    for event in events:
        with pytest.raises(Undecryptable, match="replays"):
            await bot.read(event | {"event_id": "$again"})


async def test_an_earlier_key_frees_what_a_later_one_could_not_read(bot, ada):
    earlier, event = ada.room_key(), ada.event()
    bot.take(ada.room_key())
    assert (await bot.read(event), bot.decrypter.rooms_due()) == (None, [])
    bot.take(earlier)

    assert (bot.decrypter.rooms_due(), await bot.read(event)) == ([ROOM], ("hi", True))


async def test_only_so_many_events_wait_for_a_key(bot, ada):
    for _ in range(200):
        assert await bot.read(ada.event()) is None

    with pytest.raises(Undecryptable, match="too many"):
        await bot.read(ada.event())


async def test_no_secret_is_stored_in_the_clear(bot, ada):
    key = ada.megolm.session_key.to_base64()
    bot.take(ada.room_key())
    file = {"url": "mxc://example.org/a", "key": {"k": "the file's key"}}
    content = {"file": file, "info": {"thumbnail_file": file}}
    event = ada.event(content=content | {"m.new_content": content})
    journalled = await bot.decrypter.read(ROOM, event, "", skips_failures=False)

    everything = json.dumps([bot.context.state, journalled])
    assert "mxc://example.org/a" in everything
    assert key[8:40] not in everything
    assert "the file's key" not in everything


def test_a_flood_of_keys_displaces_its_senders_own(monkeypatch):
    monkeypatch.setattr("msglife_matrix.records._MOST_RECORDS", 100)
    context = new_context()
    records = Records(context, "room")
    for number in range(30):
        records.put(f"old {number}", {}, source=f"@{number % 3}")
    for number in range(1000):
        records.put(f"flood {number}", {}, source=EVE)
        assert len(context.state) <= 100

    assert all(records.get(f"old {number}") for number in range(30))
    assert records.get("flood 999")


ANYTHING = st.recursive(
    st.none() | st.integers() | st.floats() | st.text() | st.sampled_from(["A" * 43, "AwgA"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


def damaged(value, data):
    if not isinstance(value, dict) or not data.draw(st.integers(0, 5)):
        return data.draw(ANYTHING)
    key = data.draw(st.sampled_from(sorted(value)))
    return value | {key: damaged(value[key], data)}


def test_no_message_to_the_device_stops_the_sync():
    @settings(derandomize=True, deadline=None, max_examples=150, database=None)
    @given(st.data())
    def check(data):
        bot.one_time_keys = [fallback]
        ada = Peer(bot)
        content = {"algorithm": MEGOLM, "room_id": ROOM, "session_key": "AgAA"}
        inside = {"content": content, "sender_device_keys": ada.keys}
        inside = {key: damaged(value, data) for key, value in inside.items()}
        bot.take(
            damaged(ada.room_key(), data), *(ada.room_key(**{k: v}) for k, v in inside.items())
        )
        bot.take(ada.room_key())
        assert bot.encryption.room_keys.has(ROOM, ada.megolm.session_id, 0)

    bot = Bot()
    (fallback,) = (key["key"] for key in bot.device._new_keys(0, True)["fallback_keys"].values())
    check()


async def test_a_recovery_key_opens_what_matrix_js_sdk_stored():
    """Both are from matrix-js-sdk 37.5, for a user on a throwaway server."""

    async def request(*path):
        return account_data[path[-1]]

    name, id = "m.cross_signing.self_signing", "28T7fyodEXkqycfw65wXa628zmY0f9d8"
    encrypted = {
        "iv": "LJTK30ALHwFXDE7zjbm4lQ==",
        "ciphertext": "utw+K08EOhno9qvRktMB/3au/Pjpdae9szk2tUOvwLTVs8v5tX5WLUwaeQ==",
        "mac": "iZwwBEw40u5UOaqV8Rf8L9PHSgStCWZ1egCxNAkPccI=",
    }
    account_data = {
        "m.secret_storage.default_key": {"key": id},
        name: {"encrypted": {id: encrypted}},
    }
    recovery_key = Secret("EsTa 2L52 bx1X tebH hLuE bpPs c7sJ JmkJ XysL CtCN 8AAE FLss")
    account = Settings(token=Secret(), recovery_key=recovery_key)
    storage = SecretStorage(SimpleNamespace(request=request), BOT, account)
    public = Ed25519PrivateKey.from_private_bytes((await storage.read([name]))[name]).public_key()

    assert to_base64(public.public_bytes_raw()) == "OJHeaOylLd/jL32BYd8ZY71Hroheomr0amkZQ5TpJaw"
    encrypted["mac"] = encrypted["iv"]
    assert await storage.read([name]) == {}
