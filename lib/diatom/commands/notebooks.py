"""`diatom notebooks`: copies of the notebooks, to edit."""

import argparse
import shutil
from pathlib import Path
from typing import Any


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "notebooks",
        help="copy the notebooks to a folder, for editing",
        description="Copy the notebooks to a folder. One that is there already is left as it is.",
    )
    parser.add_argument(
        "folder", nargs="?", default="notebooks", metavar="DIR", help="default: %(default)s"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from diatom import storage

    folder = Path(args.folder).expanduser()
    for notebook in sorted(storage.shipped("notebooks").glob("*.ipynb")):
        if (target := folder / notebook.name).exists():
            print(f"Kept your {target}")
            continue
        with storage.replace_file(target) as scratch:
            shutil.copyfile(notebook, scratch)
        print(f"Wrote {target}")
