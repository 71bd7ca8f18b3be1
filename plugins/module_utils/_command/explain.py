"""`explain`: from error output to this host's cause."""

from __future__ import annotations

import json
import os
import shutil
from typing import Iterator, Sequence

from .._advice.errors import explaining, occasions
from .._advice.errors.explaining import Explanation
from .._advice.errors.occasions import Occasion
from .._advice.errors.rows import Sighting
from .._advice.history.suspects import Suspects
from .._model.facts import Facts
from .._probe.fs.host import Host
from .._probe.health import clock
from .._probe.health.time_zone import TimeZone
from .._probe.places import caller
from .._trial.own_history import OwnHistory
from . import doctor, given_log, process
from .explanation import error_lines, log_not_known, suspect_lines, suspects_as_data
from .findings import reader
from .folding import fold

SCHEMA = 1
_STATUSES = {"cause_found": 0, "cause_not_told": 1, "no_known_error": 2}
_NO_KNOWN_ERROR = (
    "No error that is known here was found in that text. It may have one all the same; a pipe needs 2>&1 to carry errors. "
    f"`{process.NAME} try PROGRAM` runs the program and watches it, and `{process.NAME} doctor` checks the host."
)


def main(host: Host, variables: dict[str, str], source: Sequence[str], as_json: bool) -> int:
    try:
        given = given_log.read(host, source)
    except process.UsageError as error:
        process.complain(str(error))
        return os.EX_USAGE
    explanation, of_the_log = explaining.without_causes(given.sightings), None
    facts = doctor.examine(host, caller.this_process(host, variables), [])
    if explanation.error or given.incidents:
        explanation, of_the_log = _explain(host, facts, given)
    suspects = _suspects(host, variables, facts, explanation)
    if as_json:
        text = json.dumps({**_as_data(explanation), "kernel_log": of_the_log, **suspects_as_data(suspects)}, indent=1)
    else:
        columns = shutil.get_terminal_size().columns
        lines = reader(host, variables, os.getuid()).with_fitted_fixes(report(explanation, of_the_log, columns))
        text = "\n".join([*lines, *suspect_lines(suspects, columns)])
    process.say(f"{text}\n")
    return _STATUSES[_result(explanation)]


def _explain(host: Host, facts: Facts, given: given_log.Given) -> tuple[Explanation, str | None]:
    """With what there is to say of the kernel's log. A mere note among the given lines does not stand in for that."""
    error = explaining.first_error(given.sightings)
    if error is None or any(incident.outcome != "continued" for incident in given.incidents):
        return explaining.explain_with_kernel_lines(given.sightings, facts, given.incidents), None
    occasion = _occasion(host, facts, error, given.written.get(error.message.id))
    explanation = explaining.explain(given.sightings, facts, occasion)
    return explanation, _of_the_log(explanation, occasion)


def _suspects(host: Host, variables: dict[str, str], facts: Facts, explanation: Explanation) -> Suspects:
    """A text does not tell which program it is from, so the latest pass of any counts."""
    history = OwnHistory(host, variables)
    passed = history.latest_pass()
    if passed and passed.tried:
        facts = doctor.examine(host, caller.this_process(host, variables), passed.tried)
    errors = [explanation.error.message.id] if explanation.error else []
    return history.suspects(passed, facts, variables, [*(cause.id for cause in explanation.confirmed), *errors])


def report(explanation: Explanation, of_the_log: str | None, columns: int) -> Iterator[str]:
    yield from error_lines(explanation, columns)
    if explanation.error is None:
        yield from fold(_NO_KNOWN_ERROR, columns)
    if of_the_log:
        yield ""
        yield from fold(of_the_log, columns)
    if explanation.not_found:
        yield ""
        yield from fold(
            f"These findings would explain it, and none was raised that fits: {', '.join(explanation.not_found)}.",
            columns,
        )
    if explanation.other_errors:
        yield from ("", "These may only follow from it:")
        yield from (f"  {process.printable(other.line)}" for other in explanation.other_errors)
    for harmless in explanation.harmless:
        yield from ("", f"Harmless: {process.printable(harmless.line)}")
        yield from fold(harmless.message.meaning, columns, "  ")


def _result(explanation: Explanation) -> str:
    if explanation.error is None:
        return "no_known_error"
    return "cause_found" if explanation.confirmed else "cause_not_told"


def _as_data(explanation: Explanation) -> dict[str, object]:
    def described(sighting: Sighting) -> dict[str, str]:
        return {"id": sighting.message.id, "line": sighting.line, "meaning": sighting.message.meaning}

    return {
        "schema": SCHEMA,
        "result": _result(explanation),
        "error": described(explanation.error) if explanation.error else None,
        "causes": [{**cause._asdict(), "confirmed": cause in explanation.confirmed} for cause in explanation.causes],
        "not_found": explanation.not_found,
        "other_errors": list(map(described, explanation.other_errors)),
        "harmless": list(map(described, explanation.harmless)),
    }


def _occasion(host: Host, facts: Facts, error: Sighting, written: float | None) -> Occasion:
    """By the times in the text, or else by when its file was last written. A time before its line is only a bound."""
    present, zone = clock.read(host), TimeZone(host)
    before, after = (zone.seconds(stamp, written or present.now) for stamp in error.stamps)
    if after is None and written is not None:
        before = after = written
    if before is not None:
        after = max(before, present.now if after is None else after)
    if after is None:
        return occasions.of_an_undated_error(facts, present.now)
    return occasions.of_an_error(facts, after if before is None else before, after, present.now, present.booted)


def _of_the_log(explanation: Explanation, occasion: Occasion) -> str | None:
    """What to say of the kernel's log, where that could have had the cause and none was settled."""
    if explanation.confirmed or not (explanation.error and explanation.error.message.is_watched):
        return None
    if occasion.why_not_known:
        return log_not_known(occasion)
    if occasion.incidents or occasion.suspects:
        return f"The kernel's log was searched for incidents {occasion.when}. The text does not show that one is the cause."
    return (
        f"The kernel logged no incident {occasion.when}. A card can also hang in silence, which the smoke test shows."
    )
