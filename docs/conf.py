"""The manual as a site, whose contents are the pages that the README links to."""

import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx

project = html_title = "msglife"
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "plugins/*/README.md"]
extensions = ["myst_parser", "sphinxcontrib.mermaid"]
myst_heading_anchors = 4
myst_fence_as_directive = ["mermaid"]
html_theme = "furo"
html_show_copyright = False


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    """A page that the README leaves out is then in no contents, and fails a strict build."""
    if page != root_doc:
        return
    manual = source[0].partition("## Manual")[2]
    linked = dict.fromkeys(re.findall(r"\]\(([\w/-]+)\.md\)", manual + source[0]))
    packages = [each for each in linked if each.startswith("plugins/")]
    guides = [each for each in linked if each not in packages]
    for caption, pages in (("Manual", guides), ("Packages", packages)):
        lines = ["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```"]
        source[0] += "\n" + "\n".join(lines) + "\n"


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
    app.connect("build-finished", add_index)
