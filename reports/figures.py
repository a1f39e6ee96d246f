"""Released names, whose code is in `plots/figures.py`."""

from bayeszoo.reports.plots.figures import label, line, panel, plate, styled

__all__ = ["label", "line", "panel", "plate", "styled"]
