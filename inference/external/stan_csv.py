"""What the comments of a Stan CSV file say of its rows. CmdStan and RStan name their settings differently."""

import re
from math import ceil


def rows_before_the_draws(text: str, rows: int) -> tuple[int, str]:
    """How many of the first rows are not draws, and a note that says so."""
    settings = dict(re.findall(r"^#[ \t]*(\w+)[ \t]*=[ \t]*(\w+)", text, re.MULTILINE))
    if settings.get("method") == "variational" or settings.get("algorithm") in ("meanfield", "fullrank"):
        return 1, "The first row of each file is the approximation's mean, and was left out."
    warmup = _before_the_mark(text) or _saved_warmup(settings, rows)
    return warmup, f"The first {warmup} draws of each file are warm-up, and were left out."


def _before_the_mark(text: str) -> int:
    """The surest sign, since RStan has written warm-up even when asked not to."""
    before, mark, _ = text.partition("# Adaptation terminated")
    lines = [line for line in before.splitlines() if line.strip() and not line.startswith("#")] if mark else []
    return max(len(lines) - 1, 0)  # one is the header


def _saved_warmup(settings: dict[str, str], rows: int) -> int:
    counts = {name: int(value) for name, value in settings.items() if value.isdecimal()}
    warmup, thin = counts.get("num_warmup", counts.get("warmup", 0)), counts.get("thin") or 1
    draws = counts.get("num_samples", counts.get("iter", 0) - warmup)  # RStan's iter includes the warm-up
    warmup, draws = ceil(warmup / thin), ceil(draws / thin)
    asked = settings.get("save_warmup", "").lower() in ("1", "true")
    return warmup if rows == warmup + draws or (asked and rows != draws) else 0
