"""The subcommands, a module each.

A module has `add_parser(subparsers)`, which sets `run=` to a function of the parsed arguments. It
imports nothing heavy at module level, and is listed in `diatom.cli.COMMANDS`.
"""
