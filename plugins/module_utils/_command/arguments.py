"""The command line. `run` reads its own, since all after the program's name is the program's."""

from __future__ import annotations

import argparse
import os
import re
from typing import NoReturn

from .process import NAME, STATUS_FORMATS, VERSION, complain, say

_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600}
_VERDICTS = "The exit status is 0 for ready, 1 for degraded, 2 for blocked and 3 for no GPU."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse's own status, 2, is a verdict here."""
        complain(message, self.format_usage())
        self.exit(os.EX_USAGE)

    def print_help(self, file: object = None) -> None:
        """argparse's own hides a failure to write."""
        say(self.format_help())


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_given: object, **_more: object) -> None:
        """argparse's own hides a failure to write."""
        say(f"{NAME} {VERSION}\n")
        parser.exit()


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(prog=NAME, description="Makes programs use this machine's AMD GPUs, or says why they do not.")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version of the collection, and exit")
    subcommands = parser.add_subparsers(dest="subcommand", required=True)

    trying = subcommands.add_parser(
        "try",
        help="run a program, and say whether it used the GPU",
        usage="%(prog)s [--timeout S] [--search] [--json] PROGRAM [ARG...]",
        epilog="The exit status is 0 if it used the GPU, 1 if not, 2 if it failed, and 3 if that is not known.",
    )
    trying.add_argument(
        "--timeout", type=_seconds, metavar="S", help="end it, and all that it started, after this time"
    )
    trying.add_argument("--search", action="store_true", help="run it again with other variables, until it works")
    trying.add_argument("--json", action="store_true", help="print JSON; the program's output goes to standard error")
    trying.add_argument(
        "command", nargs=argparse.REMAINDER, metavar="PROGRAM", help="with its arguments; or a Python environment"
    )

    explain = subcommands.add_parser(
        "explain",
        help="give this machine's cause for an error message",
        epilog="The exit status is 0 if the cause was found, 1 if it cannot be told, and 2 if no error is known.",
    )
    explain.add_argument("source", nargs="*", metavar="FILE or TEXT", help="by default, standard input")
    explain.add_argument("--json", action="store_true", help="print JSON")

    doctor = subcommands.add_parser("doctor", help="say what keeps you, or a program, from the GPUs", epilog=_VERDICTS)
    doctor.add_argument("paths", nargs="*", metavar="PATH", help="a program, a script or a Python environment")
    doctor.add_argument("--json", action="store_true", help="print all the facts, as rocm_facts gives them")
    doctor.add_argument("--root", metavar="DIR", help="judge the capture that is unpacked there, and not this machine")

    capture = subcommands.add_parser("capture", help="write what doctor reads to a file, without what is private")
    capture.add_argument("paths", nargs="*", metavar="PATH", help="a program, a script or a Python environment")
    capture.add_argument("--output", metavar="FILE", help="by default, a new .tar.gz in this folder")

    status = subcommands.add_parser("status", help="say whether each card is well, and who has it", epilog=_VERDICTS)
    status.add_argument("--format", choices=STATUS_FORMATS, default="text")

    subcommands.add_parser("run", help="start a program with the variables that suit it")

    env = subcommands.add_parser("env", help="print those variables", epilog=f'In a shell: eval "$({NAME} env)"')
    env.add_argument(
        "--for", dest="program", metavar="PATH", help="the program; by default, any that uses this machine's ROCm"
    )
    env.add_argument("--format", choices=["sh", "slurm", "json"], default="sh")

    subcommands.add_parser("refresh", help="bring the added Tensile files up to date (root only)")
    options = parser.parse_args(arguments)
    if options.subcommand == "try":
        options.command = options.command[1:] if options.command[:1] == ["--"] else options.command
        if not options.command:
            trying.error("name a program, or a Python environment")
    return options


def _seconds(typed: str) -> float:
    found = re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]*)?|\.[0-9]+)\s*([smh]?)\s*", typed)
    if not found or not float(found[1]):
        raise argparse.ArgumentTypeError(f"{typed!r} is no time above 0, such as 30, 1.5 or 5m")
    return float(found[1]) * _SECONDS_IN[found[2]]
