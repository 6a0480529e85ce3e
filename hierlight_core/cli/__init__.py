"""The `hierlight` command: one module per subcommand, for parsing and printing only.

Each module imports what it runs inside `run`, so that `--help` answers at once.
"""

import argparse
import logging
import os
import sys
from collections.abc import Sequence

from hierlight_core import __version__
from hierlight_core.cli import (
    ablate,
    benchmark,
    detect,
    evaluate,
    export,
    extract,
    heatmap,
    info,
    record,
    report,
    synthesize,
    train,
)
from hierlight_core.errors import BAD_INPUT, HierLightError
from hierlight_core.memory import keep_freed_memory

COMMANDS = (detect, evaluate, record, extract, train, synthesize, report, ablate, heatmap, export, benchmark, info)
TRAIN_EXTRA = (
    "torch",
    "torchvision",
    "ultralytics",
    "onnx",
    "safetensors",
    "huggingface_hub",
    "rtdl_revisiting_models",
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hierlight", description="Find small objects in drone images, and tell them apart."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in COMMANDS:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    keep_freed_memory()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hierlight_core").setLevel(logging.INFO)
    try:
        arguments.run(arguments)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except HierLightError as error:
        return _refuse(str(error))
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in TRAIN_EXTRA:
            raise
        return _refuse(f"this needs {error.name}; in the checkout, run `pip install '.[train]'` or `./dev setup`")
    return 0


def _refuse(message: str) -> int:
    print(f"hierlight: {message}", file=sys.stderr)
    return BAD_INPUT
