"""``ata-verify simulate``."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial

from ata_verify.cli import instance_arguments, options, outputs
from ata_verify.cli.console import ExitStatus, print_diagnostic, print_result, show_progress
from ata_verify.errors import InputError
from ata_verify.policies.registry import BUILT_IN_POLICIES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--policy",
        action="extend",
        nargs="+",
        required=True,
        metavar="POLICY",
        help=f"{', '.join(BUILT_IN_POLICIES)}, 'ucb(scale=1/2)', module:factory or path.py:factory; one or more",
    )
    parser.add_argument(
        "--horizon",
        metavar="N",
        help="steps in a run, such as 1e4; shorter horizons are reported too. For an exploration goal: the cutoff",
    )
    options.add_goal_options(parser, has_delta_list=True)
    options.add_runs_option(parser)
    options.add_theta_option(parser)
    parser.add_argument(
        "--confusable",
        action="store_true",
        help="also run under the alternatives to each --theta: B(θ), or a class's witnesses",
    )
    parser.add_argument(
        "--budget", metavar="G", help="for regret: also show the finite-horizon bound for schemes within G"
    )
    options.add_seed_option(parser)
    options.add_jobs_option(parser)
    parser.add_argument("--max-hours", default=24, metavar="H", help="refuse work that would take longer (default: 24)")
    options.add_timeout_option(parser)
    outputs.add_plot_option(parser, "the loss or the stopping time beside its bound")
    options.add_json_option(parser)
    outputs.add_csv_option(parser)
    parser.add_argument("--per-run", action="store_true", help="with --csv or --json: give the outcome of every run")
    parser.add_argument(
        "--checkpoints", metavar="N,N,...", help="the horizons to report besides N (default: 1, 2, 3, 5, 7, 10, ...)"
    )
    instance_arguments.add_instance_arguments(parser)


def run(arguments: argparse.Namespace) -> ExitStatus:
    from ata_verify.model.goals import build_goal
    from ata_verify.render import simulation as render
    from ata_verify.render.estimates import MAX_PANELS
    from ata_verify.render.figures import require_panel_count
    from ata_verify.simulation.experiment import PolicyFault
    from ata_verify.simulation.simulator import simulate
    from ata_verify.simulation.truths import select_truths

    outputs.resolve_csv_option(arguments)
    if arguments.per_run and not (arguments.csv or arguments.json):
        raise InputError("--per-run does not change the text output; add --csv or --json")
    if len(arguments.policy) > 1 and not instance_arguments.has_instance(arguments):
        raise InputError("--policy takes every word after it; put the instance FILE before it, or give --means")
    if "," in (arguments.horizon or ""):
        raise InputError("write one number without commas; --checkpoints lists shorter horizons", parameter="horizon")
    outputs.validate_plot_option(arguments)
    goal = build_goal(arguments.goal, top=arguments.top, threshold=arguments.threshold)
    instance = instance_arguments.read_instance(arguments)
    if arguments.plot:
        _, truths = select_truths(instance, arguments.theta, arguments.confusable, goal)
        require_panel_count(len(truths), MAX_PANELS)
    try:
        with _redirect_output_to_stderr(), show_progress("simulating") as progress:
            simulation = simulate(
                instance,
                arguments.policy,
                horizon=arguments.horizon,
                goal=goal,
                delta=None if arguments.delta is None else options.parse_list(arguments.delta),
                runs=arguments.runs,
                checkpoints=None if arguments.checkpoints is None else options.parse_list(arguments.checkpoints),
                per_run=arguments.per_run,
                parameters=arguments.theta,
                confusable=arguments.confusable,
                budget=arguments.budget,
                seed=arguments.seed,
                jobs=arguments.jobs,
                max_hours=arguments.max_hours,
                timeout=arguments.timeout,
                progress=progress,
            )
    except PolicyFault as fault:
        print_diagnostic(f"error: {fault}")
        return ExitStatus.REFUTED
    outputs.output_result(
        arguments,
        partial(print_result, simulation, render.text, as_json=arguments.json),
        build_table=simulation.to_table,
        draw_figure=partial(render.figure, simulation),
    )
    return ExitStatus.HOLDS


@contextmanager
def _redirect_output_to_stderr() -> Iterator[None]:
    """Redirect what a policy prints, in this process or in a worker, from stdout to stderr."""
    sys.stdout.flush()
    saved_stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved_stdout, 1)
        os.close(saved_stdout)
