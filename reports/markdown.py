"""Released names, whose code is in `files.py` and `render/markdown.py`."""

from bayeszoo.reports.files import write_markdown
from bayeszoo.reports.render.markdown import write_document

__all__ = ["write_document", "write_markdown"]
