from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **values: Any) -> str:
    """A page that needs no other file. All text is escaped, and the `png` filter embeds a picture."""
    templates = Environment(loader=PackageLoader(__package__, "pages"), undefined=StrictUndefined, autoescape=True)
    templates.filters["png"] = lambda png: f"data:image/png;base64,{b64encode(png).decode()}"
    return templates.get_template(template).render(**values)
