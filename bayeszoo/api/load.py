"""`bz.load`."""

from pathlib import Path

from bayeszoo.api.run import Run, announced
from bayeszoo.api.runtime.lock import in_turn
from bayeszoo.api.storage import runs
from bayeszoo.api.types import ModelName


@in_turn
def load(path: str | Path, model: ModelName | None = None) -> Run:
    """Open a saved run.

    Args:
        path: Its folder.
        model: Your own model's file, or your PyMC model, which only `to_arviz` needs. A saved run holds no code.

    Returns:
        The run as it was saved.

    Example:
        >>> folder = bz.fit("curve-fitting", method="ml").save("curve")
        >>> bz.load(folder).verdicts
        {'ml': 'agrees'}
    """
    return announced(runs.read(Path(path).expanduser(), model))
