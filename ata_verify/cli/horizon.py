"""The finite-horizon options of ``bound`` and ``certify``."""

import argparse
import re

from ata_verify.cli import outputs
from ata_verify.conversion.scalars import parse_integer
from ata_verify.errors import InputError

_MAX_HORIZON_COUNT = 200


def add_horizon_arguments(parser: argparse.ArgumentParser) -> None:
    """Add ``--horizon`` and the flags that depend on it."""
    group = parser.add_argument_group("the regret bound at a finite horizon")
    group.add_argument("--horizon", action="append", metavar="N", help="one or several, such as 1e4,1e6")
    group.add_argument(
        "--budget", metavar="G", help="the maximum loss of a scheme under any parameter (default: the minimax bound)"
    )
    group.add_argument(
        "--exact-horizon", action="store_true", help="claim at N itself, not at the best horizon up to N"
    )
    outputs.add_plot_option(parser, "the bound at several horizons")


def parse_horizons(arguments: argparse.Namespace) -> list[int]:
    """Return the distinct values of ``--horizon`` in increasing order."""
    if arguments.horizon is None and (arguments.budget is not None or arguments.exact_horizon):
        flag = "--exact-horizon" if arguments.exact_horizon else "--budget"
        raise InputError(f"{flag} needs --horizon, as in --horizon 1e6 --budget 100")
    texts = []
    for given in arguments.horizon or ():
        texts += given.split(",")
        if re.fullmatch(r"\d{1,3}(,\d{3})+", given):
            raise InputError(
                f"--horizon {given}: commas separate horizons; write {given.replace(',', '')} for one, "
                "or repeat --horizon for several"
            )
    if len(texts) > _MAX_HORIZON_COUNT:
        raise InputError(f"--horizon: {len(texts):,} horizons are past the limit of {_MAX_HORIZON_COUNT}")
    horizons = []
    if texts:
        from ata_verify.bounds.finite_horizon import MAX_HORIZON

        horizons = sorted({parse_integer(text, "--horizon", maximum=MAX_HORIZON) for text in texts})
    outputs.validate_plot_option(arguments)
    if arguments.plot and len(horizons) < 2:
        raise InputError("--plot needs several horizons, as in --horizon 1e3,1e4,1e6 --budget 100")
    return horizons


def count_claims(arguments: argparse.Namespace, parameter_count: int, horizon_count: int) -> int:
    """Return the number of claims that ``certify`` will make."""
    if not horizon_count:
        return parameter_count
    return horizon_count if arguments.budget is None else horizon_count * parameter_count
