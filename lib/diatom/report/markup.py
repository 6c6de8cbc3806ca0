"""The templates and static files in assets/. Whatever a template is given stays text."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from diatom.report import style

_ASSETS = Path(__file__).parent / "assets"


def render(template: str, /, **values: Any) -> Markup:
    """Fill in assets/`template`."""
    return Markup(_environment().get_template(template).render(values))


def asset(name: str) -> Markup:
    """The text of assets/`name`, for a page to hold inline."""
    return Markup((_ASSETS / name).read_text("utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(asset=asset, style=style)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment
