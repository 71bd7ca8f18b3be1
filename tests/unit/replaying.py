"""Captures and replays a host. As a plugin, `-p unit.replaying`, it does so for each host that a unit test inspects."""

import shutil
import tempfile

import pytest
from ansible_collections.gpulab.rocm.plugins.module_utils import _inspection
from ansible_collections.gpulab.rocm.plugins.module_utils._capture import archive, capturing
from ansible_collections.gpulab.rocm.plugins.module_utils._capture.signature import signature
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.asked import Asked
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs import tap
from ansible_collections.gpulab.rocm.plugins.module_utils._probe.fs.host import Host

# By the start of a test's name, why its hosts are not replayed.
LEFT_OUT = {
    "test_one_folder_of_conda_environments_is_searched_once": "it counts the reader's calls",
    "test_a_long_chain_of_links_is_given_up": "it counts the reader's calls",
    "test_the_facts_stay_small_and_true[many paths to ROCm]": "how many findings fit the limit depends on a name's length",
}
REPLAYED = ("replayed", True)  # in a test's report, once for each host


def replayed(made, folder):
    archive.unpack_into(str(folder), made.files)
    return _inspection.inspect_to_report(Host(str(folder)), Asked())


def difference(root, asked):
    """The findings that only the host has, and those that only its replay has."""
    folder = tempfile.mkdtemp()
    try:
        made = capturing.capture(root, asked)
        own, again = made.facts, replayed(made, folder)
    finally:
        shutil.rmtree(folder)
    if signature(own) == signature(again):
        return None
    return [[f"{each.severity} {each.id}: {each.message[:200]}" for each in facts.findings] for facts in (own, again)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Every inspection starts by gathering."""
    gather, differences = _inspection.gather, []
    is_busy = [True] if item.name.startswith(tuple(LEFT_OUT)) or item.path.parent.name == "capture" else []

    def replay_first(host, asked):
        if not (is_busy or host.live or host.capture or tap.recorder or type(host) is not Host):
            is_busy.append(True)
            try:
                differences.extend(filter(None, [difference(host.root, asked._replace(search_breakable=False))]))
                item.user_properties.append(REPLAYED)
            finally:
                is_busy.clear()
        return gather(host, asked)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_inspection, "gather", replay_first)
        result = yield
    for own, again in differences[:1]:
        pytest.fail("\n".join(["The host has:", *own, "Its replay has:", *again]), pytrace=False)
    return result


def pytest_terminal_summary(terminalreporter):
    count = sum(report.user_properties.count(REPLAYED) for report in terminalreporter.stats.get("passed", ()))
    terminalreporter.write_line(f"{count} hosts were captured and replayed.")
