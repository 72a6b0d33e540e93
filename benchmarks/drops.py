"""A poll of a drop whose files have all landed, beside a plain listing of their sizes and times."""

import gc
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks.racing import OURS, arguments, medians, timed
from landing_core.landing.collecting import collect
from tests.harness import DROP, Site, feed

IN_A_FOLDER = 1000


def with_scandir(root: Path) -> int:
    sizes = [item.stat().st_size for folder in root.iterdir() for item in os.scandir(folder)]
    return len(sizes)


def with_pathlib(root: Path) -> int:
    return len([path.stat().st_size for path in root.rglob("*.csv")])


def expecting(result: object, work: Callable[[], object]) -> Callable[[], float]:
    def checked() -> None:
        if (found := work()) != result:
            sys.exit(f"Expected {result}, and got {found}.")

    return lambda: timed(checked)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    options = parser.parse_args()
    gc.set_threshold(50_000)  # as the command line does
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder)).configure(DROP, feed())) as site:
        root = site.folder / "incoming"
        for number in range(options.files):
            site.drop(f"{number // IN_A_FOLDER}/despatch_2026-09-14_{number}.csv", b"%d" % number)

        def poll() -> tuple[bool, int]:
            look = collect(site.dock, "drop")
            return look.ok, look.arrivals

        print(f"Landing {options.files:,} files took {expecting((True, options.files), poll)():.1f} s.")
        runners = {
            OURS: expecting((True, 0), poll),
            "os.scandir": expecting(options.files, lambda: with_scandir(root)),
            "pathlib": expecting(options.files, lambda: with_pathlib(root)),
        }
        seconds = medians(runners, options.rounds)
    print(f"Looking at them again, median of {options.rounds}:")
    for name, taken in seconds.items():
        ratio = f"  a poll takes {seconds[OURS] / taken:.1f}x as long" if name != OURS else ""
        print(f"  {name:<12} {taken:6.2f} s{ratio}")


if __name__ == "__main__":
    main()
