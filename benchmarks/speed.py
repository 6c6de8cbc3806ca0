"""The tables of docs/performance.md: `speed.py [PART...] [--data DATA] [--peers-python PYTHON]`.

The part "cold" is the main table, and its rows can be named as parts too. It needs DATA, as
quality.py does. The others use the built-in reviews and the reader "words".
"""

import argparse
import tempfile
from pathlib import Path

import speed_cold
import speed_interfaces
import speed_training
from common import hardware

PARTS = {
    "peers": speed_training.peers_table,
    "interfaces": speed_interfaces.interfaces_table,
    "rounds": speed_interfaces.rounds_table,
    "scale": speed_interfaces.scale_table,
}


def main() -> None:
    parser, known = argparse.ArgumentParser(description=__doc__), ["cold", *speed_cold.ROWS, *PARTS]
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(known)} (default: all)")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--peers-python", type=Path, help="of an environment with BERTopic")
    args = parser.parse_args()
    names = args.parts or [*["cold"] * bool(args.data), *PARTS]
    rows = [row for row in speed_cold.ROWS if row in names or "cold" in names]
    if unknown := set(names) - set(known):
        parser.error(f"there is no part {min(unknown)}")
    if rows and not args.data:
        parser.error("the cold table needs --data")
    print(hardware())
    if rows:
        with tempfile.TemporaryDirectory() as scratch:
            python = args.peers_python and args.peers_python.absolute()
            speed_cold.Cold(args.data, python, Path(scratch)).table(rows)
    for name in filter(PARTS.__contains__, names):
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))


if __name__ == "__main__":
    main()
