"""Rewrite the parts of the manual that come from the code, so that they cannot drift."""

import inspect
import re
import runpy
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from msglife_core._rules import account, transitions
from msglife_core.sdk import ChannelHooks, Context, Inbox, ObserverHooks, ReceiveContext

DOCS = Path(__file__).parent


def state_diagram(transitions: Mapping[tuple[str, str], str], *first: str) -> str:
    steps = defaultdict(list)
    for (state, step), following in transitions.items():
        steps[state, following].append(step)
    arrows = (f"    {a} --> {b}: {', '.join(labels)}" for (a, b), labels in steps.items())
    starts = (f"    [*] --> {state}" for state in first)
    return "\n".join(["```mermaid", "stateDiagram-v2", *starts, *arrows, "```"])


def reference(protocol: type, prefix: str = "") -> str:
    sections = [inspect.getdoc(protocol) or ""]
    for name, member in vars(protocol).items():
        if not name.startswith("_"):
            function = member.fget if isinstance(member, property) else member
            contract = re.sub(r"Raises:\n +(\w+):", r"Raises `\1`:", inspect.getdoc(function) or "")
            sections += [f"### {prefix}{name}", f"`{_signature(member)}`", contract]
    return "\n\n".join(section for section in sections if section)


def _signature(member: object) -> str:
    if isinstance(member, property):
        return str(member.fget.__annotations__["return"])
    assert inspect.isfunction(member)
    # Without the modules' names, which are private.
    text = re.sub(r"(\w+\.)+|'|self,? ?", "", str(inspect.signature(member)))
    return f"{'async ' if inspect.iscoroutinefunction(member) else ''}{member.__name__}{text}"


def pages() -> dict[Path, str]:
    """Each page that has generated parts, as it should read."""
    reference_page = runpy.run_path(str(DOCS / "reference.py"))["page"]
    parts = {
        "states": state_diagram(transitions.TRANSITIONS, "pending", "scheduled"),
        "phases": state_diagram(account.TRANSITIONS, "idle"),
        "channel": reference(ChannelHooks),
        "context": reference(Context, "context."),
        "inbox": reference(Inbox, "inbox."),
        "received": reference(ReceiveContext, "received."),
        "observer": reference(ObserverHooks),
        "api": reference_page("api"),
        "sdk": reference_page("sdk"),
    }
    marked = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    return {
        page: marked.sub(lambda m: f"{m[1]}{parts[m[2]]}\n{m[3]}", page.read_text("utf-8"))
        for page in DOCS.glob("*.md")
        if marked.search(page.read_text("utf-8"))
    }


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8")
