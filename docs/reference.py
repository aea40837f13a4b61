"""The API and SDK references, read from the source, where alone a field's docstring exists.

It refuses an export with no docstring, and a public signature with a type that is not exported.
"""

import ast
import re
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from importlib import import_module
from importlib.util import find_spec, resolve_name
from itertools import pairwise
from pathlib import Path
from textwrap import indent

PAGES = {
    "api": [
        f"msglife_core{name}" for name in ("", ".operations", ".live_check", ".testing", ".otel")
    ],
    "sdk": [
        f"msglife_core.sdk{name}"
        for name in ("", ".http", ".text", ".words", ".simulator", ".simulator.http", ".store")
    ],
}
MODULES = [module for modules in PAGES.values() for module in modules]
IN_HOOKS_PAGE = {
    "ChannelHooks": "channel-hooks",
    "ObserverHooks": "observer-hooks",
    "Context": "context",
    "Inbox": "inbox",
    "ReceiveContext": "receivecontext",
}
# Users are given these, and never call their constructors.
MADE_BY_MSGLIFE = {
    "Answer",
    "Broadcast",
    "FakeChannel",
    "InboxOperator",
    "Operator",
    "OutboxOperator",
    "ReceivedFile",
    "Scene",
    "Sending",
    "SyncBroadcast",
    "Turn",
}
FOR_THE_ENGINE = {"activity"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_PROPERTIES = {"property", "cached_property"}
_KINDS = {
    "abstractmethod": "abstract",
    "classmethod": "classmethod",
    "contextmanager": "with",
    "asynccontextmanager": "async with",
}


def page(name: str) -> str:
    return "\n\n".join(filter(None, (part for module in PAGES[name] for part in _module(module))))


@cache
def _exports(module: str) -> list[str]:
    own = [name for name in _definitions(_tree(module).body) if not name.startswith("_")]
    names = getattr(import_module(module), "__all__", own)
    return sorted((name for name in names if f"{module}.{name}" not in MODULES), key=str.lower)


@cache
def _described_in() -> dict[ast.stmt, str]:
    """For each export's definition, the first module that exports it."""
    pairs = ((_find(module, name)[1], module) for module in MODULES for name in _exports(module))
    return dict(reversed(list(pairs)))


def _module(module: str) -> Iterator[str]:
    here = {name: _described_in()[_find(module, name)[1]] == module for name in _exports(module)}
    yield f"## {module}"
    if module != "msglife_core":
        yield _prose(ast.get_docstring(_tree(module)))
    if shared := [f"[`{name}`]({_link(module, name)})" for name in here if not here[name]]:
        yield f"It also exports {', '.join(shared)}."
    for name in filter(here.get, here):
        yield from _entry(module, name)


def _link(module: str, name: str) -> str:
    first = _described_in()[_find(module, name)[1]]
    return f"{next(page for page in PAGES if first in PAGES[page])}.md#{name.lower()}"


def _entry(module: str, name: str) -> Iterator[str]:
    yield f"### {name}"
    home, node, doc = _find(module, name)
    if not doc:
        raise LookupError(f"{module}.{name} needs a docstring.")
    if name in IN_HOOKS_PAGE:
        yield f"In the [hook reference](hooks.md#{IN_HOOKS_PAGE[name]})."
    elif isinstance(node, ast.ClassDef):
        yield from _class(node, home)
    elif isinstance(node, _FUNCTIONS):
        yield from (_signature(node, home), _prose(doc))
    else:
        yield from (f"`{_spelt(node.value, home)}`", _prose(doc))


def _class(node: ast.ClassDef, home: str) -> Iterator[str]:
    members = _definitions(node.body)
    bases = []
    for base in node.bases:
        if hidden := _unexported(base, home):
            inherited = _definitions(hidden[1].body).items()
            members = {name: m for name, m in inherited if _is_field(m[0])} | members
        else:
            bases.append(_spelt(base, home))
    if bases:
        yield f"Derives from {', '.join(f'`{base}`' for base in bases)}."
    prose, _, listed = (ast.get_docstring(node) or "").partition("\n\nAttributes:\n")
    meanings = dict(re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", listed, re.M))
    yield _prose(prose)
    fields = [(name, *found) for name, found in members.items() if _is_field(found[0])]
    if any(base.endswith("Enum") for base in bases):
        yield _table(["Member", "Meaning"], [[f"`{name}`", doc] for name, _, doc in fields])
    else:
        if constructor := members.get("__init__"):
            if node.name not in MADE_BY_MSGLIFE:
                yield _signature(constructor[0], home).replace("__init__", node.name)
            fields += _attributes(constructor[0])
        elif any("kw_only=True" in ast.unparse(mark) for mark in node.decorator_list):
            yield "It takes its fields by keyword."
        shown = [f for f in fields if not f[0].startswith("_") and f[0] not in FOR_THE_ENGINE]
        rows = [_field(name, it, meanings.pop(name, doc), home) for name, it, doc in shown]
        rows += ([f"`{name}`", "", "", meaning] for name, meaning in meanings.items())
        yield _table(["Field", "Type", "Default", "Meaning"], rows)
    for name, (member, doc) in members.items():
        if isinstance(member, _FUNCTIONS) and not (name.startswith("_") or _is_plumbing(member)):
            yield f"- {_signature(member, home)}"
            yield indent(_prose(doc), "  ")


def _marks(node: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    return {ast.unparse(mark) for mark in node.decorator_list}


def _is_plumbing(node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """pluggy or pytest calls it."""
    return any(mark.startswith(("hookimpl", "pytest.fixture")) for mark in _marks(node))


def _attributes(constructor: ast.FunctionDef) -> Iterator[tuple[str, ast.stmt, str]]:
    for name, (node, doc) in _definitions(constructor.body).items():
        if name.startswith("self."):
            # What the constructor assigns is no default.
            node = deepcopy(node)
            node.value = None
            yield name.removeprefix("self."), node, doc


def _is_field(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign | ast.AnnAssign)


def _field(name: str, node: ast.stmt, doc: str, home: str) -> list[str]:
    default = node.value
    if isinstance(default, ast.Call) and ast.unparse(default.func) == "field":
        options = {option.arg: option.value for option in default.keywords}
        make, default = options.get("factory"), options.get("default")
    else:
        is_made = isinstance(default, ast.Call) and ast.unparse(default.func) == "Factory"
        make = default.args[0] if is_made else None
    kind = _spelt(node.annotation, home) if isinstance(node, ast.AnnAssign) else ""
    if kind.startswith("ClassVar") and isinstance(default, ast.Call):
        default = None
    shown = f"{_spelt(make, home)}()" if make else _spelt(default, home) if default else ""
    return [*(text and f"`{text}`" for text in (name, kind, shown)), doc]


def _signature(node: ast.FunctionDef | ast.AsyncFunctionDef, home: str) -> str:
    marks = _marks(node)
    returns = _spelt(node.returns, home)
    if marks & _PROPERTIES:
        return f"`{node.name}: {returns}`"
    kinds = [word for mark, word in _KINDS.items() if mark in marks]
    if marks & {"contextmanager", "asynccontextmanager"}:
        ending = re.sub(r"\w+\[(.*)\]", r" as \1", returns).removesuffix(" as None")
    else:
        ending = f" -> {returns}".removesuffix(" -> None")
        yields = any(isinstance(inner, ast.Yield) for inner in ast.walk(node))
        kinds += ["async"] * (isinstance(node, ast.AsyncFunctionDef) and not yields)
    arguments = re.sub(r"^(self|cls)\b(, )?", "", _spelt(node.args, home))
    return f"`{' '.join([*kinds, node.name])}({arguments.replace('=', ' = ')}){ending}`"


def _table(headings: list[str], rows: list[list[str]]) -> str:
    """Without its empty columns."""
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    lines = [
        f"| {' | '.join(_one_line(cell) for cell in row)} |"
        for row in zip(*([cell.replace("|", r"\|") for cell in c] for c in columns), strict=True)
    ]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]]) if lines else ""


def _prose(doc: str | None) -> str:
    """A docstring, with its `Args:` and the like as lists."""
    doc = re.sub(r"^Args:\n", "", doc or "", flags=re.M)
    return re.sub(r"^ {4}([\w, ]+):", r"- `\1`:", re.sub(r"\n {8}", " ", doc), flags=re.M)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _spelt(node: ast.AST, home: str) -> str:
    """Its source, with each constant or alias that is not exported written out."""

    class Inline(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.AST:
            if (hidden := _unexported(name, home)) is None:
                return name
            if isinstance(hidden[1], ast.ClassDef):
                raise LookupError(f"{name.id} is in a public signature of {home}; export it.")
            if not _is_field(hidden[1]):
                return name
            return ast.Name(_spelt(hidden[1].value, hidden[0]))

    return ast.unparse(Inline().visit(deepcopy(node)))


def _unexported(node: ast.expr, home: str) -> tuple[str, ast.stmt, str] | None:
    found = _find(home, node.id) if isinstance(node, ast.Name) else None
    return None if found is None or found[1] in _described_in() else found


def _find(module: str, name: str) -> tuple[str, ast.stmt, str] | None:
    """The module that defines a name, the definition, and its docstring. None unless it is ours."""
    if found := _definitions(_tree(module).body).get(name):
        return module, *found
    for node in ast.walk(_tree(module)):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = resolve_name("." * node.level + (node.module or ""), find_spec(module).parent)
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return _find(source, alias.name)
    return None


def _definitions(body: list[ast.stmt]) -> dict[str, tuple[ast.stmt, str]]:
    found = {}
    for node, following in pairwise([*body, None]):
        if isinstance(node, (ast.ClassDef, *_FUNCTIONS)):
            if not any(ast.unparse(mark).endswith(".setter") for mark in node.decorator_list):
                found[node.name] = node, ast.get_docstring(node) or ""
        elif _is_field(node):
            target = node.target if isinstance(node, ast.AnnAssign) else node.targets[0]
            is_doc = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            if not _is_type_variable(node):
                found[ast.unparse(target)] = node, following.value.value if is_doc else ""
    return found


def _is_type_variable(node: ast.stmt) -> bool:
    return isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "TypeVar"


@cache
def _tree(module: str) -> ast.Module:
    source = Path(find_spec(module).origin)
    stub = source.with_suffix(".pyi")
    return ast.parse((stub if stub.exists() else source).read_text("utf-8"))
