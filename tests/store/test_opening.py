from pathlib import Path

import pytest

from msglife_core import ConfigError, Host


@pytest.mark.parametrize(
    ("store", "complaint"),
    [
        ("host=127.0.0.1 password=hunter2", "neither a file nor a URL"),
        ("postgresql:/bot:hunter2@127.0.0.1/shop", "neither a file nor a URL"),
        (Path("postgresql://bot:hunter2@127.0.0.1/shop"), "neither a file nor a URL"),
        ('"postgresql://bot:hunter2@127.0.0.1/shop"', "neither a file nor a URL"),
        ("postgresql+psycopg://bot:hunter2@127.0.0.1/shop", "write postgresql://"),
    ],
)
def test_a_mistyped_url_is_not_taken_for_a_file(store, complaint):
    with pytest.raises(ConfigError, match=complaint) as raised:
        Host(store)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("store", ["C:/bots/bot.db", "data/host=web1/bot.db", "12:00.db"])
def test_an_odd_path_is_still_a_file(store):
    assert Host(store).operator.store.endswith(Path(store).name)
