"""Tables too large to hold, read a chunk at a time."""
