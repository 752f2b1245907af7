"""Time every feature, with its peak memory, and print Markdown tables.

    python -m benchmarks [CASE...] [--data FOLDER]... [--peer-python PYTHON] [--out FILE.md]

Every measurement is a fresh process. Linux or macOS.
"""

import argparse
import os
import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import CASES, SLOW
from benchmarks.runner import Bench, Skipped


def main() -> int:
    listed = "\n".join(f"  {name:12} {case.__doc__}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"cases (by default all but {', '.join(SLOW)}):\n{listed}",
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument(
        "--data",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="holds scene15.npz, or the Adult, Bank and Credit tables, at any depth",
    )
    parser.add_argument("--peer-python", default=sys.executable, help="an interpreter with iMML")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows, for a trial")
    parser.add_argument("--out", type=Path, help="also write the tables to this file")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")

    failed = False
    lines = [f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}."]
    print(lines[0])
    for name in options.cases or [name for name in CASES if name not in SLOW]:
        with TemporaryDirectory(prefix="fairviews-benchmark-") as work:
            bench = Bench(Path(work), options.data, options.peer_python, options.scale)
            try:
                CASES[name](bench)
            except Skipped as reason:
                bench.remarks.append(f"Skipped: {reason}")
            except RuntimeError as error:
                bench.remarks.append(f"Failed: {error}")
                failed = True
        section = ["", f"### {name}", "", str(CASES[name].__doc__), *bench.markdown()]
        print("\n".join(section), flush=True)
        lines += section
    if options.out:
        options.out.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
