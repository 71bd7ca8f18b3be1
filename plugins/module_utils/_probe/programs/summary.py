"""A workload's own fields, from those of its programs."""

from __future__ import annotations

from typing import Mapping

from ..._formats import gfx
from ..._model.installs import Install
from ..._model.programs import Platform, Program, Workload

_BY_WEIGHT: tuple[Platform, ...] = ("rocm", "vulkan", "cuda", "opencl", "cpu")


def summarize(path: str, programs: list[Program], installs: Mapping[str, Install]) -> Workload:
    main = [each for each in programs if not each.is_extension]
    platform = next((each for each in _BY_WEIGHT if any(program.platform == each for program in main)), None)
    leading = [each for each in main if each.platform == platform]
    install = next((installs[each.install] for each in leading if each.install and each.install in installs), None)
    return Workload(
        path=path,
        platform=platform,
        targets=sorted({target for each in main for target in each.targets}, key=gfx.sort_key),
        libraries=dict(sorted({name: at for each in reversed(leading) for name, at in each.libraries.items()}.items())),
        frameworks=list(dict.fromkeys(each.framework for each in programs if each.framework)),
        cmake_packages=[],
        install=install.path if install else None,
        rocblas=install.rocblas if install and install.workload else None,
        programs=programs,
    )
