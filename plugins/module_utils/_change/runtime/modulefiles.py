"""The modules rocm/VERSION. They are written in Tcl, which both Lmod and Environment Modules read."""

from __future__ import annotations

import re
from string import Template
from typing import Sequence

from ..._formats.errors import Refused
from ..._formats.text import commands
from ..._model.installs import PLAIN_PATH, Module
from ..._model.managed import COMMAND, HEADER, MARK, MODULES
from .. import own_files
from ..changes import Changes

PROFILE = f"/etc/profile.d/zz-{MARK}-modules.sh"  # after the module system's own
_FOLDER = f"{MODULES}/rocm"
_MAGIC = "#%Module"
# AMD's packages put modules of the same names into this folder. They know nothing of the override.
_AMDS = "/usr/share/[Mm]odules/modulefiles"
_ON_THE_PATH = f"""[ -z "${{MODULESHOME-}}" ] || case ":${{MODULEPATH-}}:" in
*:{MODULES}:*) ;;
*:{_AMDS}:*) export MODULEPATH="$(printf %s "$MODULEPATH" | sed 's|{_AMDS}|{MODULES}:&|')" ;;
*) export MODULEPATH="${{MODULEPATH:+$MODULEPATH:}}{MODULES}" ;;
esac"""
# The GPUs of a login or a job decide the variables, so the command is asked each time.
_BODY = r"""module-whatis "ROCm in @path, with the variables that this machine's GPUs need for it"
conflict rocm

proc ask {args} {
    split [exec /usr/bin/env -u LD_LIBRARY_PATH -u LD_PRELOAD @command module {*}$args 2>@@stderr] "\n"
}
set form {^(set|restore) (\w+)( (.*))?$}
set is_lmod [info exists env(LMOD_CMD)]
if {[module-info mode remove]} {
    # Here setenv unsets and unsetenv sets. Lmod only takes back what pushenv has kept, so the shell does the rest.
    if {[catch {ask unload} lines]} { set lines {} }
    set is_left 0
    foreach line $lines {
        if {![regexp $form $line all verb name has_value value]} { continue }
        if {$is_lmod && $verb eq "restore"} {
            pushenv $name $value
        } elseif {$has_value eq ""} {
            setenv $name {}
        } elseif {$is_lmod} {
            set is_left 1
        } else {
            unsetenv $name $value
        }
    }
    if {$is_left && [module-info shelltype] eq "sh"} { puts stdout {eval "$(@command env)";} }
} elseif {[module-info mode load] || [module-info mode display]} {
    foreach line [ask load @arguments] {
        if {![regexp $form $line all verb name has_value value]} { continue }
        if {$is_lmod} { pushenv $name $value } elseif {$has_value ne ""} { setenv $name $value }
        if {$has_value eq ""} { unsetenv $name }
    }
}
prepend-path PATH @path/bin
prepend-path LD_LIBRARY_PATH @path/lib
prepend-path CMAKE_PREFIX_PATH @path
"""


class _Tcl(Template):
    delimiter = "@"


def validate(modules: Sequence[Module]) -> None:
    for module in modules:
        paths = (f"/{module.version}", module.path, module.device_libs or "/")
        if not all(re.fullmatch(PLAIN_PATH, path) for path in paths) or not re.fullmatch(r"\w[^/]*", module.version):
            raise Refused(f"{module.path!r} cannot be written as the module {module.version!r}.")


def ensure(changes: Changes, modules: Sequence[Module]) -> None:
    """Any other module of ours goes."""
    wanted = {f"{_FOLDER}/{module.version}": _modulefile(module) for module in modules}
    for default in (module for module in modules if module.is_default):
        wanted[f"{_FOLDER}/.version"] = _tcl(f"set ModulesVersion {default.version}\n", f"by default {default.version}")
    if modules:
        wanted[PROFILE] = own_files.text([_ON_THE_PATH])._replace(shown=f"# adds {MODULES} to MODULEPATH\n")
    ours = [path for path in changes.state.placed if path == PROFILE or re.fullmatch(f"{_FOLDER}/[^/]+", path)]
    with changes.shown_as_one():
        own_files.ensure(changes, {**wanted, **{path: None for path in ours if path not in wanted}})


def _modulefile(module: Module) -> own_files.File:
    arguments = commands.line(*filter(None, [module.path, module.device_libs]))
    body = _Tcl(_BODY).substitute(path=module.path, command=COMMAND, arguments=arguments)
    return _tcl(body, f"rocm/{module.version} loads {module.path}")


def _tcl(body: str, in_words: str) -> own_files.File:
    return own_files.File(f"{_MAGIC}\n{HEADER}\n{body}", shown=f"# {in_words}\n")
