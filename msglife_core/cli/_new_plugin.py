"""`msglife new-plugin`."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from importlib.metadata import distribution, entry_points
from pathlib import Path
from string import Template
from urllib.parse import urlsplit
from urllib.request import url2pathname

import click

from .. import ConfigError
from ._output import say

_TEMPLATE = Path(__file__).with_name("_template")
_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_LONGEST_NAME = 24


@click.command("new-plugin")
@click.argument("name")
@click.option("--into", type=Path, metavar="FOLDER", help="By default ./msglife-NAME.")
@click.option(
    "--core",
    type=click.Path(exists=True, path_type=Path),
    help="msglife-core's checkout or wheel. By default, where it was installed from.",
)
def new_plugin(name: str, into: Path | None, core: Path | None) -> None:
    """Generate a channel plugin, with its simulator and tests.

    NAME is the platform's, such as acme-chat.
    """
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise ConfigError(
            f"{name!r} cannot name a plugin; use up to {_LONGEST_NAME} lower-case letters, digits "
            "and hyphens, like acme-chat."
        )
    if name == "core" or name in entry_points(group="msglife.channels").names:
        raise ConfigError(f"The name {name!r} is taken by something that is installed.")
    folder = into or Path(f"msglife-{name}")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ConfigError(f"{folder} exists; name another folder with --into.")
    source = (core or _where_core_came_from()).resolve()
    if source.suffix != ".whl" and not (source / "msglife_core").is_dir():
        raise ConfigError(f"{source} is neither a checkout nor a wheel of msglife-core.")

    # Relative, so that the two can be moved or cloned together.
    path_to_core = Path(os.path.relpath(source, folder.resolve())).as_posix()
    try:
        for path, text in _files(name, path_to_core):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"{folder} cannot be written: {error.strerror}.") from None
    say(f"Wrote {folder}. To test it, run `cd {shlex.quote(str(folder))} && tox`.")


def _files(name: str, path_to_core: str) -> Iterator[tuple[str, str]]:
    word = name.replace("-", "_")
    words = {
        "name": name,
        "package": f"msglife_{word}",
        "Name": name.title().replace("-", ""),
        "NAME": word.upper(),
        "core": path_to_core,
        "quoted_core": shlex.quote(path_to_core),
    }
    for file in sorted(_TEMPLATE.rglob("*.tmpl")):
        path = file.relative_to(_TEMPLATE).with_suffix("").as_posix()
        text = Template(file.read_text(encoding="utf-8")).substitute(words)
        yield path.replace("package/", f"{words['package']}/"), text


def _where_core_came_from() -> Path:
    """No index has it, so the new package's tests must install it from there."""
    recorded = json.loads(distribution("msglife-core").read_text("direct_url.json") or "{}")
    url = urlsplit(recorded.get("url", ""))
    if url.scheme == "file" and (path := Path(url2pathname(url.path))).exists():
        return path
    raise ConfigError("It is not known where msglife-core's source is; name it with --core PATH.")
