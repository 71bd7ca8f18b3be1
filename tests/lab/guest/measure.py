"""Prints a command's median time and peak memory as JSON. Usage: measure.py ROUNDS PREPARATION COMMAND"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time


def main(rounds: str, preparation: str, command: str) -> None:
    seconds, peak = [], 0
    for _round in range(int(rounds)):
        subprocess.run(preparation, shell=True, check=True)
        started = time.perf_counter()
        with subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL) as process:
            _pid, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed")
        seconds.append(time.perf_counter() - started)
        peak = max(peak, usage.ru_maxrss)
    print(json.dumps([statistics.median(seconds), peak / 1024]))


if __name__ == "__main__":
    main(*sys.argv[1:])
