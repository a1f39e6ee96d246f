"""Central intervals, and the names of their ends."""

from numbers import Real

from bayeszoo.data.errors import InputError

WIDTH = 0.9


def ends(interval: object) -> dict[str, float]:
    """The two quantiles, by the decimals of their probabilities: q05 and q95, or q025 and q975."""
    width = float(interval) if isinstance(interval, Real) else 0.0
    if not 1e-6 <= width <= 1 - 1e-6:
        percent = f" Did you mean {width / 100:g}?" if 1 < width < 100 else ""
        raise InputError(f"--interval is a probability between 0 and 1, such as 0.95, and not {interval!r}.{percent}")
    shares = [round((1 + sign * width) / 2, 10) for sign in (-1, 1)]
    return {"q" + f"{share:.10f}"[2:].rstrip("0").ljust(2, "0"): share for share in shares}
