"""Importing a plugin, unless it was written for another version of core."""

import operator
import re
from importlib.metadata import EntryPoint, version
from typing import Any

from .errors import ConfigError

_CORE = "msglife-core"
_REQUIREMENT = re.compile(r"msglife[-_.]core(?![\w.-])\s*(?:\[.*\])?([^;]*)", re.IGNORECASE)
_CLAUSE = re.compile(r"\s*([<>]=?|[=!~]=)\s*(\d+(?:\.\d+)*)(\.\*)?\s*")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RELEASE_LENGTH = 6


class BrokenPlugin(ConfigError):
    """An installed plugin cannot be loaded. A channel's disables only its accounts."""


def check_version(entry_point: EntryPoint) -> None:
    """Pip only warns when an upgrade leaves a plugin with a core that it does not accept."""
    package = entry_point.dist
    for requirement in (package.requires or ()) if package else ():
        if bound := _REQUIREMENT.fullmatch(requirement):
            clauses, installed = bound[1].strip("() "), version(_CORE)
            if clauses and not all(_admits(clause, installed) for clause in clauses.split(",")):
                raise _mismatch(entry_point, f"needs {_CORE}{clauses}")


def load_entry_point(entry_point: EntryPoint) -> Any:
    check_version(entry_point)
    try:
        return entry_point.load()
    except Exception as error:
        # A plugin with no bound shows its age only by what it imports.
        if isinstance(error, ImportError) and (error.name or "").startswith("msglife_core"):
            raise _mismatch(entry_point, f"is for another {_CORE} ({_lack(error)})") from None
        raise BrokenPlugin(f"The plugin {entry_point.name} cannot be loaded: {error!r}.") from None


def _mismatch(entry_point: EntryPoint, claim: str) -> BrokenPlugin:
    dist = entry_point.dist
    package, release = (dist.name, dist.version) if dist else (entry_point.name, "")
    return BrokenPlugin(
        f"{package} {release} {claim}, but {version(_CORE)} is installed; "
        f"run `pip install --upgrade {_CORE} {package}`."
    )


def _lack(error: ImportError) -> str:
    """Without the path that Python adds."""
    return str(error).partition(" (")[0]


def _admits(clause: str, installed: str) -> bool:
    """By release numbers alone. A clause of another form is left to the installer.

    `packaging` knows every form, but importing it would slow each `msglife send`.
    """
    if not (parsed := _CLAUSE.fullmatch(clause)):
        return True
    relation, bound, is_prefix = parsed.groups()
    have, want, written = _release(installed), _release(bound), bound.count(".") + 1
    if relation in _ORDERINGS:
        return bool(_ORDERINGS[relation](have, want))
    if relation == "~=":
        return have >= want and have[: written - 1] == want[: written - 1]
    compared = written if is_prefix else _RELEASE_LENGTH
    return (have[:compared] == want[:compared]) == (relation == "==")


def _release(spelling: str) -> list[int]:
    numbers = [int(n) for n in re.split(r"[^\d.]", spelling)[0].split(".") if n]
    return numbers + [0] * (_RELEASE_LENGTH - len(numbers))
