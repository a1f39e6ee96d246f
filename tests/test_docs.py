"""Runs the examples in the docs: each page in order, in an empty folder."""

import json
import re
import runpy
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# ```python title="x.py" is a file to write. ```python needs="emcee" runs only where that is installed.
# ```bash slow is run by the full tests only.
BLOCK = re.compile(r"^```(python|bash)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def cases():
    for page in PAGES:
        blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
        quick = [block for block in blocks if "slow" not in block[1]]
        if quick:
            yield pytest.param(quick, id=page.name)
        if quick != blocks:
            yield pytest.param(blocks, id=f"{page.name}-all", marks=pytest.mark.full)


@pytest.mark.parametrize("blocks", list(cases()))
def test_examples_run(cli, blocks):
    names = {"__name__": "example"}
    for language, attributes, text in blocks:
        options = dict(re.findall(r'(\w+)="([^"]*)"', attributes))
        if "title" in options:
            Path(options["title"]).write_text(text, encoding="utf-8")
        elif language == "python" and find_spec(options.get("needs", "sys")):
            exec(text, names)
        elif language == "bash":
            for line in text.replace("\\\n", " ").splitlines():
                words = shlex.split(line, comments=True)
                if words and words[0] in ("bayeszoo", ".venv/bin/bayeszoo"):
                    command, _, saved = (words[1:-2], *words[-2:]) if ">" in words else (words[1:], "", "")
                    result = cli(*command)
                    assert result.code == 0, f"{line}\n{result.out}\n{result.err}"
                    if saved:
                        Path(saved).write_text(result.out, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = [link for link in re.findall(r"\]\(([^)#]+)", text) if "://" not in link]
    assert [link for link in targets if not (page.parent / link).exists()] == []


def test_the_model_reference_is_current():
    expected = runpy.run_path(str(ROOT / "scripts/model_reference.py"))["text"]()
    assert (ROOT / "docs/models.md").read_text(encoding="utf-8") == expected, "run scripts/model_reference.py"


@pytest.mark.xdist_group("curve-fitting")
def test_the_notebook_runs():
    import matplotlib

    matplotlib.use("agg")
    names = {}
    for cell in json.loads((ROOT / "docs/tour.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    names["plt"].close("all")
    assert "approximate" in names["run"]._repr_html_()
