"""Configurations of gelu_1m tuned in a second, by kbench-tui, Kernel Tuner and Helion."""

import sys
import tempfile
from pathlib import Path

import contenders

TASK = "gelu_1m"
PEERS = {"Kernel Tuner": "with_kernel_tuner.py", "Helion": "with_helion.py"}

# Helion compiles a hundred configurations before it times one, so a short cap would understate it.
TIMES_THE_CAP = {"Helion": 3}


def compare(folder: Path, device: str, seconds: int, peers: dict[str, str]) -> int:
    whole_space = "--budget", "100000", "--patience", "0"
    ours = contenders.tune_ours(TASK, folder / "ours", device, seconds, *whole_space)
    print(contenders.describe("kbench-tui", ours), flush=True)
    rates = []
    for name, script in peers.items():
        cap = seconds * TIMES_THE_CAP.get(name, 1)
        try:
            tuning = contenders.tune_peer(script, TASK, folder / Path(script).stem, cap)
        except contenders.Failure as failure:
            print(f"{name} failed: {failure}", flush=True)
            continue
        print(contenders.describe(name, tuning), flush=True)
        rates.append(tuning.rate)
    if len(rates) < len(peers):
        return 1
    if rates:
        print(f"{ours.rate / max(rates):.1f} times the rate of the faster peer")
    return 0


def main() -> int:
    options = contenders.make_parser(__doc__, seconds=20).parse_args()
    with tempfile.TemporaryDirectory(prefix="kbench-bench-") as folder:
        peers = {} if options.no_peers else PEERS
        return compare(Path(folder), options.device, options.seconds, peers)


if __name__ == "__main__":
    sys.exit(main())
