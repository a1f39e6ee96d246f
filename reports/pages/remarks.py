"""The notes and warnings of a result, for the terminal, the notebook and Python alike. A warning is a `Caution`."""

from collections.abc import Iterable, Mapping
from typing import Any

from bayeszoo.data.dataset import Dataset
from bayeszoo.data.errors import Caution
from bayeszoo.inference.record import NO_MODE, RunRecord
from bayeszoo.reports.pages.wording import WARNING
from bayeszoo.reports.text import capitalised, printable


def of_data(data: Dataset) -> list[str]:
    return [*data.notes, *map(Caution, data.warnings)]


def of_reference(notes: Iterable[str]) -> list[str]:
    """The warnings come last. In a run's JSON they are among the notes, with a mark in front."""
    said = [Caution(capitalised(note.removeprefix(WARNING))) if note.startswith(WARNING) else note for note in notes]
    return sorted(said, key=lambda remark: isinstance(remark, Caution))


def of_suitability(suitability: Mapping[str, Any]) -> list[str]:
    return [*map(Caution, suitability.get("warnings", ()))]


def of_answer(run: RunRecord) -> list[str]:
    """Those that bear on whatever is worked out from the run."""
    return [*of_reference(run.truth["notes"]), *of_suitability(run.suitability)]


def beside_numbers(run: RunRecord) -> list[str]:
    """The same, for predictions and the like, on which the lack of a mode has no bearing."""
    return [remark for remark in of_answer(run) if not remark.startswith(NO_MODE)]


def of_run(run: RunRecord) -> list[str]:
    return [*of_data(run.problem.data), *of_answer(run)]


def warnings(run: RunRecord) -> list[str]:
    """Each one once."""
    return [*dict.fromkeys(remark for remark in of_run(run) if isinstance(remark, Caution))]


def notes(said: Iterable[str]) -> list[str]:
    """Without the warnings."""
    return [remark for remark in said if not isinstance(remark, Caution)]


def labelled(remark: str) -> str:
    """As one line of plain text."""
    return printable(WARNING * isinstance(remark, Caution) + remark)
