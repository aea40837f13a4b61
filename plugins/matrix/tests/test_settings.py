import pytest

from msglife_core import AddressError, Host
from msglife_core.sdk import Operation, Secret
from msglife_matrix import MatrixChannel, Settings

LOOPBACK = "http://127.0.0.1:8008"


def settings(token="syt_token", homeserver=LOOPBACK, **others):
    return Settings(token=Secret(token), homeserver=homeserver, **others)


@pytest.mark.parametrize("suffix", ["", "/", "/_matrix/client/v3"])
def test_the_homeserver_may_be_written_with_the_apis_path(suffix):
    assert settings(homeserver=LOOPBACK + suffix).homeserver == LOOPBACK


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        ({"homeserver": ""}, "homeserver must be a URL"),
        ({"homeserver": "localhost"}, "homeserver must be a URL"),
        ({"token": "Bearer syt_token"}, "access token alone"),
        ({"accept_invites": ("ada",)}, "accept_invites lists 'ada'"),
        ({"messages_per_second": 0}, "messages_per_second"),
        ({"passphrase": Secret("hunter2")}, "at least 16 characters"),
        ({"recovery_key": Secret("EsTc " * 12)}, "recovery_key is mistyped"),
    ],
)
def test_a_wrong_setting_is_named(wrong, complaint):
    with pytest.raises(ValueError, match=complaint):
        settings(**wrong)


def test_default_pacing_and_previews_stay_within_synapses_allowance():
    channel = MatrixChannel(settings())
    (rate,) = channel.rates(Operation.EDIT)

    assert rate.calls <= 10
    assert rate.calls / rate.per <= 0.2
    assert 1 / channel.profile().preview_interval < 0.2


@pytest.fixture
async def host(tmp_path, clock):
    """With no token, so it only stores."""
    async with Host(store=tmp_path / "db", accounts={"matrix": {}}, clock=clock) as host:
        yield host


@pytest.mark.parametrize("room", ["!abc:example.org", "!NoServer_1-2", "#茶:example.org:8448"])
async def test_a_process_without_credentials_can_queue_for_any_room(host, room):
    assert (await host.enqueue(f"matrix:{room}", "hi")).status == "queued"


@pytest.mark.parametrize(
    ("conversation", "complaint"),
    [("@ada:example.org", "is a user"), ("#ops", "not a Matrix room"), ("..", "not a Matrix room")],
)
async def test_what_is_not_a_room_is_refused(host, conversation, complaint):
    with pytest.raises(AddressError, match=complaint):
        await host.enqueue(f"matrix:{conversation}", "hi")
