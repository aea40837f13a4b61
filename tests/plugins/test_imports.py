"""The package imports its engine only when a name is used."""

import subprocess
import sys

import pytest

import msglife_core

UNRELATED_TEST = """
import sys

def test_it():
    loaded = [name for name in sys.modules if name.startswith(("msglife_core._", "apsw"))]
    assert "msglife_core.testing.plugin" in sys.modules
    assert not loaded
"""


def python(*arguments, folder=None):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_unrelated_test_run_imports_no_engine(tmp_path):
    (tmp_path / "test_other.py").write_text(UNRELATED_TEST)
    python("-m", "pytest", folder=tmp_path)


@pytest.mark.parametrize(
    "code",
    [
        "from msglife_core import *; Host, Turn",
        "import msglife_core; assert 'Host' in dir(msglife_core)",
        "from msglife_core import sdk, Host",
    ],
)
def test_the_names_are_there_however_they_are_first_asked_for(code):
    python("-c", code)


def test_another_name_is_not():
    with pytest.raises(AttributeError, match="Hots"):
        _ = msglife_core.Hots
