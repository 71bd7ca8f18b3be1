"""Usage: python -m lab up|down|clean"""

from __future__ import annotations

import sys

from . import images
from .hosts import Lab
from .machines import mixed_lab
from .podman import WORK, LabError


def main(command: str) -> None:
    lab = Lab("molecule")
    if command == "up":
        lab.down()
        for machine in mixed_lab():
            lab.start(machine)
        print(lab.inventory)
    elif command == "down":
        lab.down()
    elif command == "clean":
        for inventory in WORK.glob("*/inventory.json"):
            Lab(inventory.parent.name).down()
        images.remove_all()
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(" ".join(sys.argv[1:]))
    except LabError as error:
        sys.exit(str(error))
