"""An address is refused with `AddressError`, or has one spelling, which resolves to itself."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msglife_core import AddressError
from msglife_core._model.addresses import split_address
from msglife_core._plugins.loading import load_account

from .mutations import misspelt, seeded

NPUB = "npub180cvv07tjdrrgpa0j7j7tmnyl2yr6yr7l8j4s3evf6u64th6gkwsyjh6w6"
HEX_KEY = "3bf0c63fcb93463407af97a5e5ee64fa883d107ef9e558472c4eb9aaaefa459d"
GUID = "a1a1a1a1-1111-4222-8333-444444444444"
VALID = {
    "discord": ["1234567890123456789"],
    "googlechat": ["spaces/AAAA-b_c", "users/1001", "https://chat.google.com/room/AAAA?cls=11"],
    "imessage": ["+14155551212", "(415) 555-1212", "Ann@Example.com", "iMessage;+;chat123"],
    "line": ["U" + "0a" * 16, "C" + "1b" * 16],
    "matrix": ["!room:example.org"],
    "nostr": [NPUB, f"nostr:{NPUB}", HEX_KEY],
    "slack": ["C0123456789", "U0123456789"],
    "teams": ["19:0a1b@thread.tacv2", "19%3A0a1b%40thread.v2", "a:1Ab_-", GUID],
    "telegram": ["1001", "-1001234567890"],
    "tlon": ["~sampel-palnet", "~zod", "0v4.00000.qd4mk", "chat/~sampel-palnet/general"],
    "whatsapp": ["+1 (415) 555-1212", "US.13491208655302741918", "group:Y2FwaQ=="],
    "zalo": ["3becaa50ae12474c1e03"],
}
SETTINGS = {
    "matrix": {"homeserver": "http://127.0.0.1:9"},
    "nostr": {"relays": ["ws://127.0.0.1:9"]},
    "teams": {"app_id": GUID, "tenant_id": GUID},
    "tlon": {"url": "http://127.0.0.1:9"},
    "whatsapp": {"api_url": "http://127.0.0.1:9", "phone_number_id": "42", "prefer_phone": True},
}


@settings(seeded, max_examples=300)
@given(misspelt(["bot:room", "bot:dm:1", " bot : room "]) | st.text())
def test_splitting_an_address_twice_changes_nothing(address):
    with suppress(AddressError):
        account, conversation = split_address(address)
        assert conversation.encode()
        assert split_address(f"{account}:{conversation}") == (account, conversation)


@pytest.mark.parametrize("plugin", VALID)
def test_resolving_a_conversation_twice_changes_nothing(plugin):
    pytest.importorskip(f"msglife_{plugin}")
    channel = load_account(plugin, SETTINGS.get(plugin, {})).channel

    def resolve(spelling):
        return channel.resolve_address(split_address(f"bot:{spelling}")[1])

    @settings(seeded, max_examples=200)
    @given(misspelt(VALID[plugin]))
    def check(spelling):
        try:
            canonical = resolve(spelling)
        except AddressError:
            assert spelling not in VALID[plugin]
        else:
            assert resolve(canonical) == canonical

    check()
