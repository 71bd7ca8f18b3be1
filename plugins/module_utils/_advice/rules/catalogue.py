"""One rule for each finding, named for its id. Causes come before their symptoms: the first finding is the top one."""

from __future__ import annotations

from . import access, coverage, driver, environment, installs, workloads
from .rule import Rule

RULES = [
    rule
    for area in (driver, access, environment, installs, coverage, workloads)
    for rule in vars(area).values()
    if isinstance(rule, Rule)
]
