"""The references, which are made from the source, agree with the objects themselves."""

import enum
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import attrs
import pytest

from msglife_core import sdk

DOCS = Path(__file__).parents[2] / "docs"
PAGES = "\n".join((DOCS / name).read_text("utf-8") for name in ("api.md", "sdk.md"))
BELOW = pkgutil.walk_packages(sdk.__path__, f"{sdk.__name__}.")
MODULES = [sdk.__name__, *(module.name for module in BELOW if "._" not in module.name)]


def sections(text, level):
    _, *pieces = re.split(rf"^{level} (.*)\n", text, flags=re.M)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


@pytest.mark.parametrize("module", [*map(import_module, MODULES)], ids=MODULES)
def test_every_name_and_field_is_described(module):
    section = sections(PAGES, "##")[module.__name__]
    linked = re.findall(r"\[`(\w+)`\]\(", "".join(re.findall("It also exports.*", section)))
    entries = {name: sections(PAGES, "###")[name] for name in linked} | sections(section, "###")
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    for name in getattr(module, "__all__", own):
        if name.startswith("_") or f"{module.__name__}.{name}" in MODULES:
            continue
        value, listed = getattr(module, name), re.findall(r"^\| `(\w+)`", entries[name], re.M)
        if isinstance(value, enum.EnumType):
            assert listed == list(value.__members__)
        elif isinstance(value, type) and attrs.has(value):
            assert listed == [f.name for f in attrs.fields(value) if not f.name.startswith("_")]
