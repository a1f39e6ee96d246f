"""Runs the examples in the docs: each page in order, in a folder that has only the example tables.

A fenced block is run by what follows its backticks:
    python, bash        run it
    title="x.py"        write it to that file
    needs="emcee"       run it on its own, and skip where that package is not installed
    slow                leave it to the full tests
    text output         each line is in what the last command printed; with `rounded`, whatever its decimals
"""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import typer

import bayeszoo as bz
from bayeszoo.cli import application

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


class Block(NamedTuple):
    language: str
    options: dict[str, str]
    text: str


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def blocks_of(page):
    return [
        Block(language, dict(re.findall(r'(\w+)(?:="([^"]*)")?', options)), text)
        for language, options, text in FENCE.findall(read(page))
    ]


def cases():
    for page in PAGES:
        blocks = [block for block in blocks_of(page) if block.language in ("python", "bash") or block.options]
        together = [block for block in blocks if "needs" not in block.options]
        quick = [block for block in together if "slow" not in block.options]
        if quick:
            yield pytest.param(quick, id=page.name)
        if quick != together:
            yield pytest.param(together, id=f"{page.name}-all", marks=pytest.mark.full)
        for block in blocks:
            if "needs" in block.options:
                yield pytest.param([block], id=f"{page.name}-{block.options['needs']}")


@pytest.mark.parametrize("blocks", list(cases()))
def test_examples_run(cli, blocks):
    shutil.copytree(ROOT / "data/tables", "data/tables")
    names, printed = {"__name__": "example"}, ""
    for language, options, text in blocks:
        if "needs" in options:
            pytest.importorskip(options["needs"])
        if "title" in options:
            Path(options["title"]).write_text(text, encoding="utf-8")
        elif "output" in options:
            for line in text.splitlines():
                assert folded(line, "rounded" in options) in folded(printed, "rounded" in options)
        elif language == "python":
            exec(text, names)
        else:
            for line in filter(str.strip, text.replace("\\\n", " ").splitlines()):
                printed = run_line(cli, *shlex.split(line, comments=True))


def folded(text, rounded):
    return " ".join((re.sub(r"\d+(\.\d+|e-\d+)", "#", text) if rounded else text).split())


def run_line(cli, program, *words):
    """What installs, tests or measures the project cannot run inside its tests, so it only has to exist."""
    if program == "bayeszoo":
        result = cli(*words)
        assert result.code == 0, f"{words}\n{result.out}\n{result.err}"
        return result.out
    if program == "make":
        assert re.search(f"^{words[0]}:", read("Makefile"), re.MULTILINE)
    else:
        assert program in ("python", "pytest") and (ROOT / words[0]).exists()
    return ""


@every_page
def test_commands_that_are_only_mentioned_have_real_flags(page):
    commands = typer.main.get_command(application()).commands
    for name, rest in re.findall(r"(?:^|`)bayeszoo ([a-z]+)([^`\n]*)", "\n".join(code_in(page)), re.MULTILINE):
        flags = {flag for option in commands[name].params for flag in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[\w-]+", rest)) <= {*flags, "--help"}, name + rest


def code_in(page):
    return [block.text for block in blocks_of(page)] + re.findall(r"`([^`]+)`", FENCE.sub("", read(page)))


@every_page
def test_files_that_are_mentioned_exist(page):
    folders = "analytic|bayeszoo|benchmarks|data|inference|models|reports|scripts|tests"
    paths = re.findall(rf"(?<![\w/.-])(?:{folders})/[\w/.*]*", " ".join(code_in(page)))
    to_be_written = re.compile(r"waiting|[A-Z]{2,}\.py")
    assert [path for path in paths if not any(ROOT.glob(path)) and not to_be_written.search(path)] == []


@every_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", read(page)))
    for file, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in read("README.md")] == []


def test_the_model_reference_is_current():
    expected = runpy.run_path(str(ROOT / "scripts/model_reference.py"))["text"]()
    assert read("docs/models.md") == expected, "run scripts/model_reference.py"


@pytest.mark.xdist_group("curve-fitting")
def test_the_notebook_runs():
    import matplotlib

    matplotlib.use("agg")
    names = {}
    for cell in json.loads(read("docs/tour.ipynb"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    names["plt"].close("all")
    assert "approximate" in names["run"]._repr_html_()


def test_the_students_broken_model_disagrees_with_a_healthy_r_hat(tmp_path):
    right, wrong = re.search(r"change `(.*?)` to `(.*?)`", read("docs/student.md")).groups()
    (tmp_path / "broken.py").write_text(read("models/curve_fitting.py").replace(right, wrong), encoding="utf-8")
    fit = bz.fit(tmp_path / "broken.py", method="nuts").fits["nuts"]
    assert fit.verdict == "disagrees"
    assert next(check for check in fit.checks if check.name == "r_hat").passed


@pytest.mark.full
def test_the_added_model_is_built_in_by_two_files(tmp_path):
    for folder in ("analytic", "bayeszoo", "data", "docs", "inference", "models", "reports", "scripts", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    companion, declaration = (each.text for each in blocks_of("docs/adding-a-model.md") if "title" in each.options)
    (tmp_path / "analytic/waiting.py").write_text(companion, encoding="utf-8")
    declaration = declaration.replace("waiting_companion", "bayeszoo.analytic.waiting")
    (tmp_path / "models/waiting.py").write_text(declaration, encoding="utf-8")
    rows = [sys.executable, "-m", "tests.expected_verdicts", "waiting", "--write"]
    subprocess.run(rows, cwd=tmp_path, check=True)
    command = [sys.executable, "-m", "pytest", "-q", "-k", "waiting", "--ignore", "tests/test_docs.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout  # with no test of that name it would be 5
