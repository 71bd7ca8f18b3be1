"""Runs each module that meta/runtime.yml routes here."""

from __future__ import annotations

from ..plugin_utils._module_action import ModuleAction


class ActionModule(ModuleAction):
    _supports_async = True
