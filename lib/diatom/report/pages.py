"""Executed notebooks as linked HTML pages that need no network, and their index."""

import base64
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import mistune
from latex2mathml.converter import convert
from markupsafe import Markup

from diatom.report import markup

_PACKAGES = (
    "diatom-kit torch spacy spacy-lookups-data numpy scipy numba pandas scikit-learn gensim "
    "tomotopy sentence-transformers papermill"
)
# The findings lead the index and the menu, and the groundwork follows every result.
_PLACES = {"findings": -3, "items": -2, "topics": -1, "opinions": 1, "training": 2, "dataset": 3}
_DOWNLOADS = (".csv", ".xlsx", ".json", ".bib")
_NOTEBOOK_LINK = re.compile(r'<a href="\d+\w?_(\w+)\.ipynb">(.*?)</a>')
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class _Prose(mistune.HTMLRenderer):
    """Formulas become MathML, which browsers draw by themselves."""

    def block_math(self, text: str) -> str:
        return f'<div class="formula">{convert(text, display="block")}</div>'

    def inline_math(self, text: str) -> str:
        return convert(text)

    def heading(self, text: str, level: int, **_: Any) -> str:
        anchor = re.sub(r"\W+", "-", Markup(text).striptags().lower()).strip("-")
        return f'<h{level} id="{anchor}">{text}</h{level}>\n'


_markdown = mistune.create_markdown(renderer=_Prose(), plugins=["math", "table"])


@dataclass
class Page:
    """One executed notebook. A cell tagged `notebook-only` is left out of it.

    parameters: those that were given. A default may not be what the notebook goes on to use.
    blocks: (kind, HTML), where kind is prose, code or output. findings: what it gives the index.
    subtitle: the line that it gives the index, under the report's title.
    """

    name: str
    parameters: dict[str, Any]
    seconds: float
    title: str = ""
    blocks: list[tuple[str, str]] = field(default_factory=list)
    findings: list[Markup] = field(default_factory=list)
    record: dict[str, str] = field(default_factory=dict)
    subtitle: str = ""

    @classmethod
    def of(cls, name: str, executed: Any, given: dict[str, Any], seconds: float) -> Self:
        page = cls(name, given, seconds)
        for cell in executed.cells:
            if {"injected-parameters", "notebook-only"} & set(cell.metadata.get("tags", [])):
                continue
            if cell.cell_type == "markdown":
                page.title = page.title or cell.source.partition("\n")[0].lstrip("# ")
                page.blocks.append(("prose", Markup(_markdown(cell.source))))
            elif cell.cell_type == "code":
                page.blocks.append(("code", cell.source))
                for output in cell.outputs:
                    page._add(output)
        return page

    @classmethod
    def restored(cls, fields: dict[str, Any]) -> Self:
        """A page from its `vars`, which have been through JSON."""
        page = cls(**fields)
        page.blocks = [(k, text if k == "code" else Markup(text)) for k, text in page.blocks]
        page.findings = [Markup(finding) for finding in page.findings]
        return page

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    def _add(self, output: Any) -> None:
        role = output.get("metadata", {}).get("diatom", {})
        self.record |= role.get("record", {})
        self.subtitle = role.get("subtitle", self.subtitle)
        if content := _as_html(output):
            if role.get("index"):  # there, a link within the page must name the page
                self.findings.append(
                    Markup(str(content).replace('href="#', f'href="{self.name}.html#'))
                )
            if role.get("page", True):
                self.blocks.append(("output", content))


def write(pages: Sequence[Page], folder: Path, title: str, command: str) -> None:
    """Write a file for each page, and index.html."""
    names = {page.name for page in pages}

    def relink(link: re.Match[str]) -> str:
        return f'<a href="{link[1]}.html">{link[2]}</a>' if link[1] in names else link[2]

    shared = {"report": title, "pages": sorted(pages, key=lambda page: _PLACES.get(page.name, 0))}
    for page in pages:
        text = _NOTEBOOK_LINK.sub(relink, str(markup.render("page.html", page=page, **shared)))
        (folder / f"{page.name}.html").write_text(text, "utf-8")
    index = markup.render(
        "index.html",
        page=None,
        steps=pages,
        files=sorted(file.name for file in folder.glob("[!.]*") if file.suffix in _DOWNLOADS),
        record={name: value for page in pages for name, value in page.record.items()},
        command=command,
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        versions=versions(),
        **shared,
    )
    (folder / "index.html").write_text(index, "utf-8")


def _as_html(output: Any) -> Markup | None:
    if output.get("name") == "stderr":  # libraries' warnings and log records
        return None
    data = output.get("data", {})
    if "application/vnd.jupyter.widget-view+json" in data:
        return None
    if "text/html" in data:
        return Markup(data["text/html"])
    picture = Markup('<img src="data:{};base64,{}" alt="A figure">')
    if svg := data.get("image/svg+xml"):  # as an image, whose scripts and styles stay inside it
        return picture.format("image/svg+xml", base64.b64encode(svg.encode()).decode())
    for kind in ("image/png", "image/jpeg"):
        if kind in data:
            return picture.format(kind, data[kind].strip())
    if "text/markdown" in data:
        return Markup(_markdown(data["text/markdown"]))
    text = _COLOUR_CODE.sub("", output.get("text") or data.get("text/plain", "")).strip()
    if not text:
        return None
    return Markup('<pre class="printed">{}</pre>').format(text)


def versions() -> str:
    found = [f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"]
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            found.append(f"{package} {metadata.version(package)}")
    return ", ".join(found)
