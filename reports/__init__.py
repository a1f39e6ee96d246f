"""Terminal, HTML and figures, from a finished run."""
