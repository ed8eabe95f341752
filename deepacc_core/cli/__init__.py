"""The `deepacc` command.

Each subcommand is a module of this package with a docstring (its help), `add_arguments(parser)`
and `run(args)`. Modules whose names begin with an underscore are what they share.
"""

from __future__ import annotations

import argparse
import io
import pkgutil
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from ..errors import DeepaccError, describe_error
from ..support.version import __version__


def build_parser(only: str | None = None) -> argparse.ArgumentParser:
    """The parser for every command, or for `only` that one, which imports less."""
    parser = argparse.ArgumentParser(
        prog="deepacc", description="Predict where a protein structure is wrong, and mend it."
    )
    parser.add_argument("--version", action="version", version=f"deepacc {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]
    for name in [only] if only in names else names:
        module = import_module(f".{name}", __name__)
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(
            str(name).replace("_", "-"), help=summary, description=module.__doc__
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    # A pipe on Windows has a code page that lacks β and Å.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        args = build_parser(arguments[0].replace("-", "_")).parse_args(arguments)
        return int(args.run(args))
    except BrokenPipeError:
        return 141
    except (DeepaccError, OSError, MemoryError, ModuleNotFoundError) as error:
        print(f"deepacc: {describe_error(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("deepacc: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
