"""Each gets one sentence and the right exit code. These run in this process, for speed."""

import io
import logging
import signal
import sys
from pathlib import Path

import apsw
import pytest

from msglife_core._plugins.loading import installed
from msglife_core.cli import _output, main


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MSGLIFE_STORE", "bot.db")
    monkeypatch.syspath_prepend(Path(__file__).with_name("site"))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.getLogger("msglife"), "filters", [])
    installed.cache_clear()

    def run(command, stdin=b""):
        logging.root.handlers.clear()
        _output._recently_logged.clear()
        monkeypatch.setattr(sys, "argv", ["msglife", *command.split()])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        assert (out, err.count("\n")) == ("", int(bool(err))), err
        return exit.value.code, err

    yield run
    installed.cache_clear()


@pytest.mark.parametrize(
    ("command", "stdin", "words"),
    [
        ("send me hi", b"", "write account:conversation"),
        ("send consol:me hi", b"", "did you mean 'console'?"),
        ("send console:me", b"\xef\xbb\xbf \r\n", "The message is empty."),
        ("send console:me", "Café".encode("cp1252"), "not UTF-8"),
        ("send console:me", "hi".encode("utf-16"), "not UTF-8"),
        ("send console:me", "hi".encode("utf-16-le"), "not UTF-8"),
        pytest.param("send console:me", b"x" * 2**20 + b"\n\nmore", "1,048,576", id="too long"),
        ("send console:me hi --attach nothing.png", b"", "nothing.png"),
        ("--config nothing.toml send console:me hi", b"", "nothing.toml cannot be read"),
        ("broadcast - -", b"me", "give TEXT as an argument"),
        ("broadcast - hi", b"", "lists no recipient"),
        ("broadcast - hi", b"PK\x03\x04", "Save it as CSV"),
        ("broadcast - hi --account consol", b"me", "did you mean 'console'?"),
        ("broadcast - hi --column phone", b"id\nme", "No column has the heading 'phone'"),
        ("broadcast - hi --at 2001-01-01", b"me", "has passed"),
        ("broadcast - hi --attach nothing.png", b"me", "nothing.png"),
        ("run bot", b"", "write module:function"),
        ("run no_such_bot:answer", b"", "no module 'no_such_bot'"),
        ("run asyncio:slep", b"", "did you mean 'sleep'?"),
        ("run json:dumps", b"", "must be an `async def`"),
        ("run json:dumps --deliver-only", b"", "takes no handler"),
        ("outbox cancel", b"", "Give either ids"),
        ("outbox retry 1 --status held", b"", "Give either ids"),
        ("outbox resolve 1", b"", "--not-sent"),
        ("outbox purge", b"y\n", "Add --yes"),
        ("outbox purge --status held --yes", b"", "never purged"),
        ("restore", b"", "--in-place"),
        ("new-plugin Acme!", b"", "lower-case"),
        ("new-plugin console", b"", "taken"),
        ("new-plugin acme --core .", b"", "neither a checkout nor a wheel"),
    ],
)
def test_a_wrong_command(refusal, command, stdin, words):
    code, sentence = refusal(command, stdin)

    assert code == 2
    assert words in sentence


def test_pausing_a_misspelt_account(refusal):
    refusal("send consol:me hi")
    code, sentence = refusal("pause consol")

    assert (code, "did you mean 'console'?" in sentence) == (2, True)


@pytest.mark.parametrize("command", ["send bot:room hi", "run", "run --deliver-only"])
@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('[channels.bot]\nplugin = "loopback"', "has no token; set it under [channels.bot] or in"),
        ('[channels.bot]\nplugin = "loopback"\ntokn = "t"', "did you mean 'token'?"),
        ('[channels.bot]\nplugin = "pigeon"', "install the package msglife-pigeon."),
        ('[channels.bot]\nplugin = "shattered"', "cannot be loaded"),
        ("[channel.bot]", "did you mean 'channels'?"),
        ("[channels.bot]\ntoken = 12:ab", "line 2"),
    ],
)
def test_a_wrong_configuration(refusal, command, config, words):
    Path("msglife.toml").write_text(config)
    code, sentence = refusal(command)

    assert code == 2
    assert words in sentence


@pytest.mark.parametrize("command", ["send console:me hi", "run", "status"])
@pytest.mark.parametrize("flaw", ["cannot be opened", "not a SQLite", "corrupt", "upgrade"])
def test_a_store_that_cannot_be_used_is_left_as_it_is(refusal, monkeypatch, command, flaw):
    store = Path("bot.db")
    assert refusal("run") == (0, "Account console is ready.\n")
    match flaw:
        case "cannot be opened":
            # Permissions would not stop a test that runs as root.
            monkeypatch.setenv("MSGLIFE_STORE", "bot.db/inside.db")
        case "not a SQLite":
            store.write_text("my notes\n" * 100)
        case "corrupt":
            store.write_bytes(store.read_bytes()[:100].ljust(store.stat().st_size, b"\xff"))
        case "upgrade":
            newer = apsw.Connection("bot.db")
            newer.execute("UPDATE msglife_schema SET version = version + 98")
            newer.close()
    before = store.read_bytes()
    code, sentence = refusal(command)

    assert code == 1
    assert flaw in sentence
    assert store.read_bytes() == before
