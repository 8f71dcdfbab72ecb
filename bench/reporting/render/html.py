"""Renders a document as one HTML page without scripts or network requests."""

from base64 import b64encode
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from bench.reporting.document import Document
from bench.reporting.render import PAGE_SIGNATURE


def render_html(document: Document) -> str:
    """Return the HTML page of `document`, with its style sheet and figures embedded."""
    return _load_template().render(document=document, signature=PAGE_SIGNATURE)


@cache
def _load_template() -> Template:
    environment = Environment(
        loader=PackageLoader("bench.reporting.render", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    environment.filters["type_name"] = lambda block: type(block).__name__
    return environment.get_template("page.html.jinja")
