"""Fills the HTML templates. Everything put into one is escaped, so a dataset's text stays text."""

from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("cat_bert.reporting", "page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    # JSON allows a lone surrogate, and UTF-8 does not.
    return _TEMPLATES.get_template(template).render(values).encode("utf-8", "replace").decode()
