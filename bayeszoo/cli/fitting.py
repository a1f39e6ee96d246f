"""`fit`, `zoo` and `report`."""

from dataclasses import replace
from typing import Annotated

from typer import Argument, Exit, Option

from bayeszoo.cli.options import (
    Chains,
    Draws,
    Json,
    ModelArgument,
    ModelFile,
    Out,
    ProblemOptions,
    ReadingOptions,
    RunArgument,
    Scheduler,
    Seed,
    TableArgument,
    grouped,
)
from bayeszoo.cli.output import command_line, print_json, progress_bar

MaxIterations = Annotated[int | None, Option(help="Cap on the steps of an iterative method.")]


@grouped
def fit(
    model: ModelArgument,
    table: TableArgument = None,
    *,
    asked: ProblemOptions,
    method: Annotated[str, Option(metavar="A,B,C", help="Methods; `exact` is the reference alone.")] = "nuts,advi,map",
    draws: Draws = 1000,
    chains: Chains = 4,
    max_iterations: MaxIterations = None,
    scheduler: Scheduler = None,
    out: Out = None,
    json: Json = False,
    reading: ReadingOptions,
) -> None:
    """Fit a model, judge each fit against the reference, and save the run with its report."""
    from bayeszoo.api import folders, storage
    from bayeszoo.api.fitting import carry_out
    from bayeszoo.api.plan import plan_for
    from bayeszoo.inference.record import exit_code

    plan = plan_for(method, asked.method_options, draws=draws, chains=chains, max_iterations=max_iterations)
    problem = asked.problem(model, table, reading, stream=True, scheduler=scheduler)
    if plan.engines or out:
        folders.ensure_replaceable(out or folders.fresh(problem.model.name))
    run = carry_out(problem, plan, progress_bar, command_line())
    if not json:
        from bayeszoo.reports.terminal import show_run

        show_run(run)
    if plan.engines or out:
        with progress_bar("writing the report"):
            out = run.save(out or folders.fresh(problem.model.name))
    if json:
        print_json(run.to_json() | {"folder": out and str(out)})
    elif out:
        print(f"Report: {out / storage.REPORT}")
    raise Exit(exit_code([run]))


def zoo(
    models: Annotated[list[str] | None, Argument(metavar="[MODEL]...", help="Default: all of them.")] = None,
    method: Annotated[str | None, Option(metavar="A,B,C", help="Default: each model's own.")] = None,
    draws: Draws = 1000,
    chains: Chains = 4,
    seed: Seed = 1,
    scheduler: Scheduler = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Fit each model's example by each of its methods: the scoreboard."""
    from bayeszoo.api import folders, storage
    from bayeszoo.api.fitting import carry_out_each, zoo_tasks
    from bayeszoo.inference.record import exit_code
    from bayeszoo.reports.html import write_index
    from bayeszoo.reports.terminal import show_scoreboard

    tasks = zoo_tasks(dict.fromkeys(models or ()), method, seed, draws=draws, chains=chains)
    out, runs = out or folders.fresh("zoo"), []
    with folders.writing(out) as folder:
        for (problem, plan), run in zip(tasks, carry_out_each(tasks, scheduler, progress_bar), strict=True):
            name, methods = problem.model.name, ",".join(engine.name for engine in plan.engines) or "exact"
            command = f"bayeszoo fit {name} --method {methods} --draws {draws} --chains {chains} --seed {seed}"
            runs.append(replace(run, command=command))
            with progress_bar(f"{name}: report"):
                (folder / name).mkdir()
                storage.write(runs[-1], folder / name)
        write_index(runs, folder / "index.html")
    if json:
        print_json([run.to_json() for run in runs])
    else:
        show_scoreboard(runs)
        print(f"Report: {out / 'index.html'}")
    raise Exit(exit_code(runs))


def report(
    run: RunArgument,
    model: ModelFile = None,
    markdown: Annotated[bool, Option("--markdown", help="Write report.md instead of the HTML.")] = False,
    json: Json = False,
) -> None:
    """Write a saved run's report again, without fitting."""
    from bayeszoo.api.run import load
    from bayeszoo.api.storage import REPORT
    from bayeszoo.reports.html import write_report
    from bayeszoo.reports.markdown import write_markdown

    path = (run if run.is_dir() else run.parent) / ("report.md" if markdown else REPORT)
    (write_markdown if markdown else write_report)(load(run, model), path)
    if json:
        print_json({"report": str(path)})
    else:
        print(f"Report: {path}")


COMMANDS = [fit, zoo, report]
