"""tox inside tox, with the package index: this has an environment of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def python(*arguments, cwd):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("TOX_", "MSGLIFE_"))}
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=cwd, env=environment, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(600)
def test_a_generated_plugin_installs_and_earns_its_guarantee_under_tox(tmp_path):
    folder = tmp_path / "my plugins"
    folder.mkdir()
    python("msglife_core", "new-plugin", "acme-chat", "--core", str(CHECKOUT), cwd=folder)

    report = python("tox", cwd=folder / "msglife-acme-chat")

    assert "a send in doubt is held and reported" in report
