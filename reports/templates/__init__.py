"""The Jinja2 templates from which all HTML is made. Every value is escaped, and its control characters spelled out."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayeszoo.reports.text import printable

_ENVIRONMENT = Environment(
    loader=PackageLoader("bayeszoo.reports"),
    autoescape=True,
    finalize=lambda value: value if hasattr(value, "__html__") else printable(str(value)),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
