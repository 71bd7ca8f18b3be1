"""gpulab-rocm: from the arguments to one subcommand. Each is imported when it is asked for, since `run` is waited for."""

from __future__ import annotations

import gc
import os
import signal
import sys
import zipimport

from . import process

TYPE_CHECKING = False  # typing's own would have to be imported
if TYPE_CHECKING:
    from argparse import Namespace

# cron and schedulers ask in these words, and need not wait for argparse, which takes as long as a start of Python.
_USUAL_STATUS: dict[tuple[str, ...], str] = {("status", "--format", form): form for form in process.STATUS_FORMATS}
_USUAL_STATUS[("status",)] = "text"


class _Importer(zipimport.zipimporter):
    def get_filename(self, fullname: str) -> str:
        """zipimport's own loads the module's code to tell this, and then loads it again."""
        path = f"{self.archive}/{fullname.replace('.', '/')}"
        return f"{path}/__init__.py" if self.is_package(fullname) else f"{path}.py"


def main() -> int:
    """No exception gets out, since Python's status for one, 1, is a verdict."""
    arguments = sys.argv[1:]
    is_run = arguments[:1] == ["run"]
    try:
        variables = _prepare_process()
        if is_run:
            from . import run

            return run.main(arguments[1:], variables)
        return _dispatch(arguments, variables)
    except Exception as error:
        process.complain(process.describe_failure(error))
    return process.RUN_FAILED if is_run else os.EX_SOFTWARE


def _prepare_process() -> dict[str, str]:
    """Returns the caller's variables."""
    process.reserve_closed_streams()
    sys.path_hooks.insert(0, _Importer)
    gc.disable()  # it is short-lived, and collecting is a tenth of what `run` takes
    variables = process.take_variables()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Python ignores these as it starts, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return variables


def _dispatch(arguments: list[str], variables: dict[str, str]) -> int:
    from .._probe.fs.host import Host

    if tuple(arguments) in _USUAL_STATUS:
        from . import status

        return status.main(Host(), _USUAL_STATUS[tuple(arguments)])
    if arguments[:1] == ["module"]:
        from .modules import loading

        return loading.main(Host(), variables, arguments[1:])
    from .arguments import parse

    return _carry_out(parse(arguments), variables)


def _carry_out(options: Namespace, variables: dict[str, str]) -> int:
    from .._probe.fs.host import Host

    if options.subcommand == "capture":
        from .captures import capture

        return capture.main(Host(), variables, options.paths, options.output)
    if options.subcommand == "doctor" and options.root is not None:
        from .captures import replay

        return replay.main(options.root, options.paths, options.json)
    if options.subcommand == "env":
        from . import env

        return env.main(Host(), variables, options.program, options.format)
    if options.subcommand == "doctor":
        from . import doctor

        return doctor.main(Host(), variables, options.paths, options.json)
    if options.subcommand == "status":
        from . import status

        return status.main(Host(), options.format)
    if options.subcommand == "try":
        from . import trying

        request = trying.Request(options.command, options.timeout, options.search, options.json)
        return trying.main(Host(), variables, request)
    if options.subcommand == "explain":
        from . import explain

        return explain.main(Host(), variables, options.source, options.json)
    from . import refresh

    return refresh.main(Host())
