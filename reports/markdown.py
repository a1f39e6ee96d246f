"""Released names, whose code is in `render/markdown.py`."""

from bayeszoo.reports.render.markdown import write_document, write_markdown

__all__ = ["write_document", "write_markdown"]
