"""The book's experiments, recomputed with the zoo's models. Each `chapter*.py` is discovered."""
