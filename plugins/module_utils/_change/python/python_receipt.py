"""The receipt in an environment: what was asked for, and which hosts use it."""

from __future__ import annotations

import json
import os

from ..._formats.errors import FormatError, NewerFormat, Refused
from ..._model.python import Receipt
from ..._probe.programs import python_environments
from .python_stage import Stage, as_owner


def read(stage: Stage) -> Receipt:
    try:
        return python_environments.read_receipt(stage.host(), stage.live_site)
    except NewerFormat as error:
        raise Refused(f"{stage.live_site}/{python_environments.RECEIPT} was {error}.") from None
    except (FileNotFoundError, FormatError):  # then it is not known as ours, and is never deleted
        return Receipt()


def write(stage: Stage, site: str, receipt: Receipt) -> None:
    text = json.dumps({"schema": python_environments.RECEIPT_SCHEMA, **receipt._asdict()}, indent=1, sort_keys=True)
    stage.write(f"{site}/{python_environments.RECEIPT}", f"{text}\n", 0o644)


def unlist(stage: Stage, host: str) -> None:
    """A receipt that says nothing else goes."""
    receipt = read(stage)
    receipt = receipt._replace(hosts={name: targets for name, targets in receipt.hosts.items() if name != host})
    if any(receipt):
        write(stage, stage.live_site, receipt)
        return
    with as_owner(stage.owner):
        os.unlink(f"{stage.live_site}/{python_environments.RECEIPT}")
