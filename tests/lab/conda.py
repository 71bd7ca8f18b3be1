"""Fetches from conda-forge what Debian does not have."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Literal

from .podman import WORK, one_at_a_time
from .progress import progress


def install(wanted: str, prefix: Path, platform: Literal["linux-64", "win-64"]) -> None:
    import rattler  # only the targets that need it install it

    async def solve_and_install() -> None:
        records = await rattler.solve(["conda-forge"], [wanted], platforms=[platform, "noarch"])
        await rattler.install(records, prefix, WORK / "conda", platform=rattler.Subdir(platform), show_progress=False)

    asyncio.run(solve_and_install())


def python(version: str) -> Path:
    """The interpreter of that version, fetched on first use."""
    prefix = WORK / f"python{version}"
    with one_at_a_time(prefix.name):
        if not (prefix / "done").exists():
            with progress(f"Fetching Python {version} from conda-forge"):
                install(f"python={version}", prefix, "linux-64")
            (prefix / "done").touch()
    return prefix / "bin/python"
