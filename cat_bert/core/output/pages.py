"""Renders the HTML templates, with autoescaping so that a dataset's text cannot inject markup."""

from typing import Any

import jinja2


def render(package: str, template: str, **values: Any) -> str:
    """`template` is in that package's `templates` folder, and may extend base.html, here."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # JSON allows a lone surrogate, and UTF-8 does not.
    return environment.get_template(template).render(values).encode("utf-8", "replace").decode()
