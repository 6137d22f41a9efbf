"""The command that shares a dataset or a model."""

import argparse


def add_push(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a dataset or model folder")
    parser.add_argument("repo_id", metavar="REPO_ID", help="OWNER/NAME on the Hub; it is created if need be")
    parser.add_argument("--public", action="store_true", help="make a new repository public, or push to a public one")
    parser.add_argument("--without-graph", action="store_true", help="leave the graph out")
    parser.add_argument("--space", action="store_true", help="make REPO_ID a Space that serves the model")
    parser.add_argument("--overwrite", action="store_true", help="replace files that were changed on the Hub")
    parser.add_argument("--dry-run", action="store_true", help="list what would be uploaded, and stop")
    parser.set_defaults(run=_push)


def _push(args: argparse.Namespace) -> None:
    from tellapart.hub_cards.pushing import check_repo_id, send
    from tellapart.hub_cards.space import plan_space
    from tellapart.hub_cards.upload import plan_upload

    check_repo_id(args.repo_id)
    plan = plan_space if args.space else plan_upload
    upload = plan(args.folder, public=args.public, without_graph=args.without_graph)
    print(upload.listing(args.repo_id), flush=True)
    if not args.dry_run:
        print(send(upload, args.repo_id, overwrite=args.overwrite))
