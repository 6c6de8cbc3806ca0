"""The `diatom` command. It loads nothing heavy, so help and mistakes are answered at once."""

import argparse
import os
import re
import shlex
import signal
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from itertools import takewhile
from typing import Any, NoReturn

import diatom
from diatom.errors import DiatomError

# Each is a module of diatom.commands.
COMMANDS = ["run", "tag", "aspects", "annotate", "reproduce", "source", "notebooks"]


class _Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, and offers the option that was probably meant."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # -1,1 is a value, and no option

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message.rstrip('.')}. See {self.prog} --help.\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        # Checked first, or the value of a misspelt option would be blamed as a missing file.
        known = self._option_string_actions
        for word in [] if self._subparsers else takewhile("--".__ne__, args):
            if word.startswith("--") and (name := word.partition("=")[0]) not in known:
                for close in get_close_matches(name, known, n=1):
                    self.exit(2, f"{self.prog}: there is no option {name}. Did you mean {close}?\n")
                self.error(f"there is no option {name}")
        return super().parse_known_args(args, namespace)


def parser() -> argparse.ArgumentParser:
    whole = _Parser(prog="diatom", description=diatom.__doc__)
    subparsers = whole.add_subparsers(title="commands", metavar="COMMAND")
    for name in COMMANDS:
        import_module(f"diatom.commands.{name}").add_parser(subparsers)
    whole.set_defaults(run=lambda _: whole.print_help())
    return whole


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return the exit status. DIATOM_DEBUG=1 shows tracebacks.

    The subcommand's `run` gets the parsed arguments, with `command_line` as it was typed, and may
    return an exit status.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    if words == ["--version"]:
        print(f"diatom-kit {diatom.__version__}")
        return 0
    # jsonschema would take a second to import this, for a kind of address that no notebook has.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        args = parser().parse_args(words)
        args.command_line = shlex.join(["diatom", *words])
        return args.run(args) or 0
    except KeyboardInterrupt:
        print("diatom: interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
    except (DiatomError, OSError) as error:
        if os.environ.get("DIATOM_DEBUG"):
            raise
        print("diatom:", *str(error).splitlines(), file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
