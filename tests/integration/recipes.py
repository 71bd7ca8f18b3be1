"""The recipes of the manual as they are printed."""

import re

from lab.podman import PROJECT

PAGE = (PROJECT / "docs/monitoring.md").read_text()


def printed(language):
    [block] = re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
    return block


def section(page, heading):
    return (PROJECT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def yaml_under(page, heading):
    [block] = re.findall(r"^```yaml\n(.*?)^```$", section(page, heading), re.MULTILINE | re.DOTALL)
    return block
