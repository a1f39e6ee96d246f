"""A file or a frame to a table."""
