"""Cross-validation by group: every model of a comparison gets the same groups to hold out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bayeszoo.api.arguments.candidates import Candidate
from bayeszoo.data.dataset import Array, Dataset
from bayeszoo.data.errors import InputError, hint
from bayeszoo.data.read.table import folded


def folded_by(found: Sequence[Candidate], name: str) -> list[Candidate]:
    """They are of the same rows, so a finished run that does not hold the column can take it from another."""
    every = [each.problem.data for each in found]
    known = [(key, codes) for data in every for key, codes in _groups(data, name)]
    matching = [codes for key, codes in known if folded(key) == folded(name)]
    if not matching:
        raise InputError(
            f"None of these has a group term on {name!r}, and a finished run does not hold the rest of its table."
            f"{hint(name, dict(known))} Name the models, with --data and a column of it."
        )
    if len(np.unique(matching[0])) < 2:
        raise InputError(f"Every row is in one group of {name!r}, so none can be held out. Choose another --fold-by.")
    by_size = {len(codes): codes for codes in matching}  # they differ only if some hold weights that others repeat
    if any(data.whole or len(data) not in by_size for data in every):
        raise InputError("--fold-by needs every row of each run. Name the models, and give the table as --data.")
    grouped = (replace(data, roles={**data.roles, "group": by_size[len(data)]}) for data in every)
    return [replace(each, problem=replace(each.problem, data=data)) for each, data in zip(found, grouped, strict=True)]


def _groups(data: Dataset, asked: str) -> Iterator[tuple[str, Array]]:
    if "group" in data.roles:
        yield asked, data.roles["group"]
    yield from ((each.name, each.index.astype(float)) for each in data.groups)
