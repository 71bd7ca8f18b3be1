"""The marks by which the collection knows its own files."""

from __future__ import annotations

import json
from typing import Any

from .._formats.errors import FormatError, NewerFormat

MARK = "gpulab-rocm"
HEADER = "# Managed by gpulab.rocm (format 1). Edits are overwritten."
COMMAND = f"/usr/local/bin/{MARK}"
SITE = "gpulab.rocm.site"
UPGRADE = "gpulab.rocm.upgrade"
RUN_SITE = f"`ansible-playbook {SITE}`"  # for messages
OWN_FOLDER = f"/etc/{MARK}"
TASK_PROLOG = f"{OWN_FOLDER}/slurm-task-prolog"
SET_ASIDE = "GPULAB_ROCM_JOBS_"  # before the name of a variable of the job that the prolog keeps from the command
GRES_LINES = f"{OWN_FOLDER}/slurm-gres.conf"
MODULES = f"{OWN_FOLDER}/modulefiles"
BEFORE_THE_MODULE, BEFORE_THE_MODULE_SCHEMA = "GPULAB_ROCM_BEFORE_THE_MODULE", 1  # a variable: what a module replaced
FAILURE_NOTE = f"/run/{MARK}-driver-failed"
CDI_SPEC, CDI_KIND, CDI_PLAIN = f"/etc/cdi/{MARK}.json", "gpulab.rocm/gpu", "-plain"


def decode_record(data: bytes, schema: int) -> dict[str, Any]:
    try:
        record = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"not valid JSON: {error}") from None
    number = record.get("schema") if isinstance(record, dict) else None
    if not isinstance(number, int) or isinstance(number, bool) or number < 1:
        raise FormatError("it has no schema number")
    if number > schema:
        raise NewerFormat(f"written by a newer gpulab.rocm (schema {number}); upgrade the collection")
    return dict(record)


SMOKE_CACHE = f"/var/cache/{MARK}/smoke"
TRIALS_FILE = f"/var/lib/{MARK}/trials.json"
TRIALS_SCHEMA = 1
INCIDENTS_FILE = f"/var/lib/{MARK}/incidents.json"
INCIDENTS_SCHEMA = 1
PASSED_FILE = f"/var/lib/{MARK}/passed.json"
PASSED_SCHEMA = 1
LAST_TRY_SCHEMA = 1
