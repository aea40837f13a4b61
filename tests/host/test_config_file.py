import pytest

from msglife_core import ConfigError, Host

CONFIG = 'store = "sqlite:///data/bot.db"\n[channels.desk]\nplugin = "console"\n'


@pytest.mark.parametrize("saved_as", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n")])
async def test_the_store_is_relative_to_the_file(tmp_path, capsys, saved_as):
    (tmp_path / "msglife.toml").write_bytes(saved_as.encode())
    async with Host.from_config(tmp_path / "msglife.toml") as host:
        await host.send("desk:me", "hello")
    assert "hello" in capsys.readouterr().out
    assert (tmp_path / "data" / "bot.db").exists()


def test_accounts_need_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MSGLIFE_STORE", "bot.db")
    assert Host.from_config().accounts == ["console"]
    monkeypatch.setenv("MSGLIFE_CONSOLE_2_PLUGIN", "console")
    assert Host.from_config().accounts == ["console_2"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        (b"store = bot.db", "not valid TOML: .*line 1"),
        (CONFIG.encode("utf-16"), "not UTF-8"),
        (b"[channel.console]", "did you mean 'channels'"),
        (b'[channels]\ntoken = "x"', r"\[channels.NAME\]"),
        (b'store = "mysql://db/bot"', "install msglife-mysql"),
        (b'store = "sqlite://bot.db"', "sqlite:///bot.db"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "msglife.toml").write_bytes(content)
    with pytest.raises(ConfigError, match=cause):
        Host.from_config(tmp_path / "msglife.toml")
