"""The command line. `run` reads its own, since all after the program's name is the program's."""

from __future__ import annotations

import argparse
import os
from typing import NoReturn

from .process import NAME, complain, say


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse's own status, 2, is a verdict here."""
        complain(message, self.format_usage())
        self.exit(os.EX_USAGE)

    def print_help(self, file: object = None) -> None:
        """argparse's own hides a failure to write."""
        say(self.format_help())


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(prog=NAME, description="Makes programs use this machine's AMD GPUs, or says why they do not.")
    subcommands = parser.add_subparsers(dest="subcommand", required=True)

    doctor = subcommands.add_parser(
        "doctor",
        help="say what keeps you, or a program, from the GPUs",
        epilog="The exit status is 0 for ready, 1 for degraded, 2 for blocked and 3 for no GPU.",
    )
    doctor.add_argument("paths", nargs="*", metavar="PATH", help="a program, a script or a Python environment")
    doctor.add_argument("--json", action="store_true", help="print all the facts, as rocm_facts gives them")

    subcommands.add_parser("run", help="become a program, in the environment that suits it")

    env = subcommands.add_parser("env", help="print that environment", epilog=f'In a shell: eval "$({NAME} env)"')
    env.add_argument(
        "--for", dest="program", metavar="PATH", help="the program; by default, any that uses this machine's ROCm"
    )
    env.add_argument("--format", choices=["sh", "slurm", "json"], default="sh")

    subcommands.add_parser("refresh", help="bring the added Tensile files up to date (root only)")
    return parser.parse_args(arguments)
