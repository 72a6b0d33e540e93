"""Time whole processes turn about, so that a busy moment costs every runner alike."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

Runners = Mapping[str, Callable[[], float]]  # each does its work once, checks it, and gives the seconds it took

OURS = "feeddock"


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=7)
    return parser


def timed(work: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    work(*args)
    return time.perf_counter() - start


def run_peer(script: str, *args: object) -> None:
    """Run benchmarks/peers/SCRIPT.py in the environment that PEERS_PYTHON names, or else in this one."""
    python = os.environ.get("PEERS_PYTHON", sys.executable)
    path = Path(__file__).with_name("peers") / f"{script}.py"
    subprocess.run([python, path, *map(str, args)], check=True, stdout=subprocess.DEVNULL)


def medians(runners: Runners, rounds: int) -> dict[str, float]:
    times = [{name: run() for name, run in runners.items()} for _ in range(rounds)]
    return {name: statistics.median(one[name] for one in times) for name in runners}


def race(title: str, runners: Runners, rounds: int, targets: Mapping[str, float]) -> bool:
    """Print each runner's median. True when feeddock is so many times faster than each peer in `targets` that ran."""
    seconds = medians(runners, rounds)
    print(f"{title}, median of {rounds}:")
    for name, taken in seconds.items():
        ratio = f"  feeddock is {taken / seconds[OURS]:.2f}x as fast" if name != OURS else ""
        target = f" (target {targets[name]:g}x)" if name in targets else ""
        print(f"  {name:<12} {taken:6.2f} s{ratio}{target}")
    return all(seconds[name] / seconds[OURS] >= target for name, target in targets.items() if name in seconds)
