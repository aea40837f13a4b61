"""An entry of `allow_from` admits the sender whom it means, or is refused at the start."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msglife_core import ConfigError, Host
from msglife_core._plugins.loading import load_account
from msglife_core.sdk import Sender

from .mutations import misspelt, seeded
from .test_addresses import GUID, HEX_KEY, NPUB, SETTINGS

LINE_USER, LINE_GROUP = "U" + "0a" * 16, "C" + "1b" * 16
SPELLINGS = {
    "discord": ("80351110224678912", ["<@!80351110224678912>", "@80351110224678912"]),
    "googlechat": ("users/1001", [1001, "<users/1001>"]),
    "imessage": ("+14155551212", ["(415) 555-1212", "tel:+1 415 555 1212"]),
    "line": (LINE_USER, [LINE_USER.upper()]),
    "matrix": ("@a:example.org", ["a:example.org", "https://matrix.to/#/%40a%3Aexample.org"]),
    "nostr": (NPUB, [HEX_KEY, HEX_KEY.upper(), f"nostr:{NPUB}"]),
    "slack": ("U0123456789", ["<@U0123456789>", "<@U0123456789|ann>", "@U0123456789"]),
    "teams": (GUID, [GUID.upper()]),
    "telegram": ("1001", [1001]),
    "tlon": ("~sampel-palnet", ["sampel-palnet", "~Sampel-Palnet"]),
    "whatsapp": ("+14155551212", ["+1 (415) 555-1212"]),
    "zalo": ("3becaa50ae12474c1e03", ["3BECAA50AE12474C1E03"]),
}
NOBODY = {
    "discord": ["ann#1234", "<#80351110224678912>", "<@&80351110224678912>"],
    "googlechat": ["ann@example.org", "users/all", "spaces/AAAA"],
    "imessage": ["555-1212", "chat:chat123"],
    "line": [LINE_GROUP, LINE_USER[:-1]],
    "matrix": ["!room:example.org", "#ops:example.org", "ann@example.org"],
    "nostr": [NPUB[:-1], "ann@example.org"],
    "slack": ["C0123456789", "williamson", "BOB", "ann@example.org"],
    "teams": ["29:1ann", "ann@example.org", "19:0a1b@thread.v2"],
    "telegram": ["+14155551212", "https://t.me/annsmith", "01001"],
    "tlon": ["~sampel-palnot", "chat/~zod/general"],
    "whatsapp": ["4155551212", "group:Y2FwaQ=="],
    "zalo": ["0912345678", "84912345678"],
}


def table(plugin, entry):
    pytest.importorskip(f"msglife_{plugin}")
    return {"allow_from": [entry], **SETTINGS.get(plugin, {})}


@pytest.mark.parametrize("plugin", SPELLINGS)
def test_another_spelling_admits_the_sender(plugin):
    id, spellings = SPELLINGS[plugin]
    for spelling in (id, *spellings):
        account = load_account(plugin, table(plugin, spelling))
        assert account.allows(Sender(id))
        assert not account.allows(Sender(id, is_verified=False))
        account = load_account(plugin, table(plugin, f"unverified:{spelling}"))
        assert account.allows(Sender(id, is_verified=False))


@pytest.mark.parametrize(
    ("plugin", "entry"),
    [
        ("imessage", "unverified:MyBank"),
        ("line", f"unverified:{LINE_GROUP}"),
        ("matrix", "@Old!Name:example.org"),
        ("slack", "B0123456789"),
        ("slack", "USLACKBOT"),
        ("teams", "unverified:29:1guest"),
        ("telegram", "-1001234567890"),
        ("tlon", "0v4.00000.qd4mk"),
        ("whatsapp", "US.13491208655302741918"),
    ],
)
def test_an_unusual_sender_can_be_listed(plugin, entry):
    assert load_account(plugin, table(plugin, entry)).options.allow_from == {entry}


@pytest.mark.parametrize("plugin", NOBODY)
def test_an_entry_that_no_sender_can_have_stops_the_start(plugin, tmp_path):
    for entry in ("@annsmith", "ann", "Ann Smith", *NOBODY[plugin]):
        with pytest.raises(ConfigError, match=r"wrong entry in allow_from: .*(Write|npub1)"):
            Host(store=tmp_path / "store.db", accounts={plugin: table(plugin, entry)})


def test_a_secret_key_in_allow_from_is_not_shown():
    with pytest.raises(ConfigError, match="That is a secret key") as caught:
        load_account("nostr", table("nostr", "nsec1qqqqqq"))
    assert "qqqqqq" not in str(caught.value)


@pytest.mark.parametrize("plugin", SPELLINGS)
@settings(seeded, max_examples=60)
@given(st.data())
def test_an_entry_has_one_spelling(plugin, data):
    id, spellings = SPELLINGS[plugin]
    entry, resolved = data.draw(misspelt([id, *map(str, spellings)])), ()
    with suppress(ConfigError):
        resolved = load_account(plugin, table(plugin, entry)).options.allow_from
    for id in resolved:
        assert load_account(plugin, table(plugin, id)).options.allow_from == {id}
