"""The book's own algorithms. The companion supplies the step, and the engine owns the loop."""
