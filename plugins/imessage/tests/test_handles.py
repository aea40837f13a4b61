from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msglife_core.sdk import AddressError
from msglife_imessage import Settings
from msglife_imessage.handles import resolve


@pytest.mark.parametrize(
    ("spelt", "canonical"),
    [
        ("+14155551212", "+14155551212"),
        (" (415) 555-1212 ", "+14155551212"),
        ("1.415.555.1212", "+14155551212"),
        ("sms:+1 415 555 1212", "+14155551212"),
        ("tel:+44 (0)20 7946 0018", "+442079460018"),
        ("iMessage;-;+14155551212", "+14155551212"),
        ("chat_guid:any;-;+14155551212", "+14155551212"),
        ("chat_identifier:4155551212", "+14155551212"),
        ("iMessage:Bot@Example.ORG", "bot@example.org"),
        ("72345", "72345"),
        ("iMessage;+;chat123", "chat:chat123"),
        ("any;+;chat123", "chat:chat123"),
        ("chat_identifier:chat123", "chat:chat123"),
        ("any;+;4155551212", "chat:4155551212"),
        ("SMS;-;BANK", "chat:BANK"),
    ],
)
def test_a_conversation_has_one_spelling(spelt, canonical):
    assert resolve(spelt, "US") == canonical
    assert resolve(canonical, "GB") == canonical


def test_a_national_number_is_read_in_the_accounts_region():
    assert resolve("020 7946 0018", "GB") == "+442079460018"


@pytest.mark.parametrize("spelt", ["", "Mum", "chat_id:42", "555-1212", "+1415", "1-800-FLOWERS"])
def test_what_could_reach_the_wrong_person_is_refused(spelt):
    with pytest.raises(AddressError, match="whole phone number"):
        resolve(spelt, "US")


@settings(derandomize=True, deadline=None, database=None)
@given(st.text() | st.from_regex(r"(sms:|chat:|any;[-+];)?\+?[0-9 ()-]{3,16}", fullmatch=True))
def test_resolving_twice_changes_nothing(spelt):
    once = None
    with suppress(AddressError):
        once = resolve(spelt, "US")
    assert once is None or resolve(once, "US") == once


def test_an_ssh_command_is_split_where_the_mac_takes_over():
    settings = Settings(command="ssh -T -p 22 bot@mac /opt/homebrew/bin/imsg rpc --db 'a b'")
    assert settings.ssh == ("ssh", "-T", "-p", "22", "bot@mac")
    assert settings.imsg == ("/opt/homebrew/bin/imsg", "rpc", "--db", "a b")


@pytest.mark.parametrize(
    "bad",
    [
        {"command": "imsg"},
        {"command": []},
        {"command": "ssh imsg rpc"},
        {"command": "imsg 'rpc"},
        {"service": "rcs"},
        {"region": "Britain"},
        {"names": (" ",)},
        {"bots": ("Other@Example.org",)},
        {"send_timeout": 0},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=f"`{next(iter(bad))}`"):
        Settings(**bad)
