"""A copy of this folder leaves out the tests that read the rest of msglife's checkout."""

from pathlib import Path

IS_A_COPY = not (Path(__file__).parent / "../../msglife_core").is_dir()
NEED_THE_CHECKOUT = ["tests/test_hosts.py", "tests/test_manual.py", "tests/test_upgrade.py"]

collect_ignore = NEED_THE_CHECKOUT if IS_A_COPY else []


def pytest_report_header():
    return [f"Not run outside msglife's checkout: {file}" for file in collect_ignore]
