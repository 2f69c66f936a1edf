"""Serve a model over HTTP."""

import argparse

from chaintag.cli.options import (
    add_layers_option,
    add_precision_option,
    add_threads_option,
    name_without_path,
)
from chaintag.errors import require


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected a port from 0 to 65535, but found {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model's folder or name")
    add("--host", default="127.0.0.1", metavar="H", help="default: %(default)s, this machine alone")
    add("--port", type=_port, default=8000, metavar="N", help="default: 8000; 0 takes a free one")
    add("--patterns", metavar="FILE", help="names and regular expressions that are entities")
    add(
        "--allow-origins",
        action="extend",
        type=lambda origins: [origin for origin in origins.split(",") if origin.strip()],
        metavar="URL,...",
        help="the sites whose pages may call the server from a browser (default: none)",
    )
    add_layers_option(parser)
    add_threads_option(parser)
    add_precision_option(parser)


def run(args: argparse.Namespace) -> None:
    require("fastapi", extra="serve")
    require("uvicorn", extra="serve")
    require("httptools", extra="serve")
    from chaintag.families.loading import load
    from chaintag.integrations.server.app import make_app
    from chaintag.integrations.server.process import serve

    tagger = load(args.model, threads=args.threads, precision=args.precision, layers=args.layers)
    name, origins = name_without_path(args.model), args.allow_origins or ()
    serve(
        make_app(tagger, name=name, patterns=args.patterns, origins=origins), args.host, args.port
    )
