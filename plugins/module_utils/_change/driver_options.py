"""The two driver settings that the collection manages."""

from __future__ import annotations

import os
from typing import Any

from .._advice import mask
from .._advice.apu import apu_bytes
from .._formats.kernel_options import integer
from .._probe import boot, driver, system
from .boot_option import BootOption
from .changes import Changes


def set_mask(
    changes: Changes, present: bool, value: object, enable: object, disable: object, replace: bool = False
) -> dict[str, Any]:
    """Bits apply to someone else's configured value or the default, never to the live one, so that none sticks."""
    host = changes.host
    option = BootOption(changes, "ppfeaturemask", "amdgpu.ppfeaturemask", boot.mask_text)
    default = boot.default_mask((boot.kernels(host) or [system.kernel_release(host) or ""])[-1])
    theirs = option.others_value() if present else integer(option.others[-1].value) if option.others else None
    base = default if theirs is None else theirs
    wanted = mask.apply(base if value is None else mask.parse_value(value), enable, disable) if present else base
    needed = present and wanted != (base if value is None else theirs)
    result = option.configure(wanted if needed else None, replace, default)
    if needed and theirs is not None and value is not None:
        changes.warnings.append(
            f"{option.others[-1].file} also sets ppfeaturemask, to {option.others[-1].value}. It was not edited."
        )
    live = integer(host.line("/sys/module/amdgpu/parameters/ppfeaturemask"))
    result["reboot_required"] |= present and live not in (None, wanted)
    return changes.result(value=boot.mask_text(wanted), live=None if live is None else boot.mask_text(live), **result)


def set_ttm_limit(changes: Changes, size: object, replace: bool = False) -> dict[str, Any]:
    """`size` is in GiB; None takes our limit away."""
    host = changes.host
    module = driver.probe(host, [], system.kernel_release(host)).ttm_module
    pages = (
        None if size is None else apu_bytes(size, system.probe(host, False).memory_bytes) // os.sysconf("SC_PAGE_SIZE")
    )
    recorded = changes.state.boot.get("ttm")
    result = BootOption(
        changes, "ttm", recorded.name if pages is None and recorded else f"{module}.pages_limit"
    ).configure(pages, replace)
    return changes.result(module=module, pages=pages, **result)
