"""A document as HTML or Markdown. Nothing here knows what a run is."""
