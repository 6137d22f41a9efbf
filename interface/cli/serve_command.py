"""The command that serves a model."""

import argparse


def add_serve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder or a Hub id")
    parser.add_argument("--port", type=int, default=7860, metavar="7860", help="0 takes any free port")
    parser.add_argument("--host", default="127.0.0.1", metavar="127.0.0.1", help="0.0.0.0 lets other machines connect")
    parser.add_argument("--token", help="ask every visitor for this; TELLAPART_TOKEN keeps it off the command line")
    parser.add_argument("--public", action="store_true", help="make no token: anyone who connects can read the graph")
    parser.add_argument(
        "--graph", metavar="DIR", help="a graph folder or a file of triples, in place of the model's own"
    )
    parser.add_argument("--title", metavar="TEXT", help="the page's heading (the name of the model's folder)")
    parser.add_argument("--trust-remote-code", action="store_true", help="run the `model_class` in a model's folder")
    parser.set_defaults(run=_serve)


def _serve(args: argparse.Namespace) -> None:
    from tellapart.server.serving import serve

    names = ("host", "port", "token", "public", "graph", "title", "trust_remote_code")
    try:
        serve(args.model, **{name: getattr(args, name) for name in names})
    except KeyboardInterrupt:  # It is how a server is meant to end.
        return
