"""Released names, whose code is in `render/html.py`."""

from bayeszoo.reports.render.html import write_page

__all__ = ["write_page"]
