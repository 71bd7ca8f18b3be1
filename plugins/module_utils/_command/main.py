"""gpulab-rocm: from the arguments to one subcommand. Each is imported when it is asked for, since `run` is waited for."""

from __future__ import annotations

import gc
import os
import signal
import sys
import zipimport

from . import process


class _Importer(zipimport.zipimporter):
    def get_filename(self, fullname: str) -> str:
        """zipimport's own loads the module's code to tell this, and then loads it again."""
        path = f"{self.archive}/{fullname.replace('.', '/')}"
        return f"{path}/__init__.py" if self.is_package(fullname) else f"{path}.py"


def main() -> int:
    sys.path_hooks.insert(0, _Importer)
    gc.disable()  # it is short-lived, and collecting is a tenth of what `run` takes
    variables = process.take_variables()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Python ignores these as it starts, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)

    if sys.argv[1:2] == ["run"]:
        from . import run

        return run.main(sys.argv[2:], variables)
    from .._formats.errors import FormatError, Refused

    try:
        return _dispatch(sys.argv[1:], variables)
    except (Refused, FormatError, OSError) as error:
        process.complain(str(error))
        return os.EX_SOFTWARE


def _dispatch(arguments: list[str], variables: dict[str, str]) -> int:
    from .._probe.host import Host
    from .arguments import parse

    options = parse(arguments)
    if options.subcommand == "env":
        from . import env

        return env.main(Host(), variables, options.program, options.format)
    if options.subcommand == "doctor":
        from . import doctor

        return doctor.main(Host(), variables, options.paths, options.json)
    from . import refresh

    return refresh.main(Host())
