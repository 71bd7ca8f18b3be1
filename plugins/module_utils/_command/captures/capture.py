"""`capture`: one file with what `doctor` reads, without what is private. It sends nothing."""

from __future__ import annotations

import os
import tempfile
import time
from collections import Counter
from typing import Iterator, Mapping, Sequence

from ..._capture import archive, capturing
from ..._capture.signature import signature
from ..._formats.errors import Refused
from ..._formats.text import commands
from ..._inspection import inspect_to_report
from ..._probe.asked import Asked
from ..._probe.fs import state_file, tap
from ..._probe.fs.host import Host
from ..._probe.places import caller
from ..._trial.own_records import OwnLastTry, OwnPasses
from .. import doctor, process


def main(host: Host, variables: dict[str, str], typed: Sequence[str], output: str | None) -> int:
    paths = doctor.paths_of(host, variables, typed)
    if paths is None:
        return os.EX_USAGE
    output = f"{tap.FOLDER}-{time.strftime('%Y%m%d-%H%M%S')}.tar.gz" if output is None else output
    try:
        with archive.Destination(output) as destination:
            made = _capture(host, variables, paths)
            files = archive.with_its_list(made.files)
            data = archive.packed(files)
            destination.write(data)
    except Refused as error:
        process.complain(str(error))
        return os.EX_CANTCREAT
    lines = [f"Wrote {output} ({len(data) // 1024 + 1} kB). Nothing was sent.", *_contents(files), *_check(made)]
    lines.append(
        f"Read it before you share it. {archive.CONTENTS} in it lists the files: {commands.line('tar', '-xzf', output)}"
    )
    process.say("".join(f"{process.printable(line)}\n" for line in lines))
    return 0


def _capture(host: Host, variables: dict[str, str], paths: Sequence[str]) -> capturing.Made:
    """Besides `doctor`'s question, that of the playbooks is asked, which takes in units and processes."""
    asked = doctor.question(host, caller.this_process(host, variables), paths, with_trials=True, search_home=not paths)
    services = state_file.read_or_empty(host)[0].runtime.services
    of_the_host = Asked(users=[], services=services, policy=asked.policy)
    trials = capturing.OwnTrials(OwnLastTry(host, variables).read(), OwnPasses(host, variables).read())
    return capturing.capture(host.root, asked, [of_the_host], process.VERSION, trials)


def _contents(files: Mapping[str, bytes]) -> Iterator[str]:
    counts = Counter("/" + name.partition("/")[0] for name in files if not name.startswith(tap.FOLDER))
    listed = ", ".join(f"{count} in {top}" for top, count in sorted(counts.items()))
    yield f"It holds what concerns GPUs in {sum(counts.values())} files: {listed}."
    yield "It also holds your GPU variables, and the names, owners and modes of what was looked at."
    yield "Accounts, hosts and every word that is not known to be public have other names there."


def _check(made: capturing.Made) -> Iterator[str]:
    """What was left out may have been the cause of a finding."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            archive.unpack_into(folder, made.files)
            again = inspect_to_report(Host(folder), Asked())
    except OSError as error:
        yield f"Its replay could not be checked: {error.strerror}."
        return
    own, replayed = (Counter(signature(facts)) for facts in (made.facts, again))
    differing = ", ".join(sorted((own - replayed) + (replayed - own)))
    yield (
        f"Its replay differs in these findings, and says so: {differing}."
        if differing
        else "Its replay gives the same findings."
    )
