"""Create, list and revoke tokens for the HTTP API."""

import argparse
import time

from transom.common.errors import SettingsError, TransomError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    create_parser = subparsers.add_parser("create", help="print a new token, and nothing else")
    list_parser = subparsers.add_parser("list", help="print each token's ID, date, role, sites and name")
    revoke_parser = subparsers.add_parser("revoke", help="delete a token")
    for subparser in (create_parser, list_parser, revoke_parser):
        subparser.add_argument(
            "--db", required=True, metavar="FILE_OR_URL", help="the database of `transom serve`"
        )
    create_parser.add_argument(
        "--role",
        choices=("viewer", "admin", "sign"),
        default="viewer",
        help="default: viewer; sign shows only the occupancy of one site",
    )
    create_parser.add_argument(
        "--site", action="append", metavar="NAME", help="limit the token to this site; can be repeated"
    )
    create_parser.add_argument("--name", default="", help="identifies the token in lists and the audit log")
    revoke_parser.add_argument("id", type=int, metavar="ID", help="from `transom token list`")
    create_parser.set_defaults(run_action=_create_token)
    list_parser.set_defaults(run_action=_list_tokens)
    revoke_parser.set_defaults(run_action=_revoke_token)


def run(arguments: argparse.Namespace) -> int:
    arguments.run_action(arguments)
    return 0


def _create_token(arguments: argparse.Namespace) -> None:
    from transom.server.access.audit import COMMAND_LINE_ACTOR
    from transom.server.access.grants import Grant, Role
    from transom.server.access.tokens import create_token
    from transom.server.db.base import open_database
    from transom.server.db.schema import write_transaction

    try:
        grant = Grant(Role(arguments.role), tuple(sorted(set(arguments.site))) if arguments.site else None)
    except TransomError as error:
        raise SettingsError(f"--site: {error}") from None
    with open_database(arguments.db, write=True) as database, write_transaction(database):
        token = create_token(database, arguments.name, grant, COMMAND_LINE_ACTOR, time.time())
    print(token.token)


def _list_tokens(arguments: argparse.Namespace) -> None:
    from transom.server.access.grants import Grant
    from transom.server.access.tokens import get_tokens
    from transom.server.db.base import open_database

    with open_database(arguments.db) as database:
        for token in get_tokens(database):
            access = Grant(token.role, token.sites).describe_access()
            print(token.id, token.created.date(), access, token.name, sep="\t")


def _revoke_token(arguments: argparse.Namespace) -> None:
    from transom.server.access.audit import COMMAND_LINE_ACTOR
    from transom.server.access.tokens import get_tokens, revoke_token
    from transom.server.db.base import open_database
    from transom.server.db.schema import write_transaction

    with open_database(arguments.db, write=True, create=False) as database, write_transaction(database):
        tokens = {token.id: token for token in get_tokens(database)}
        if arguments.id not in tokens:
            raise TransomError(f"no token has the ID {arguments.id}; see `transom token list`")
        revoke_token(database, tokens[arguments.id], COMMAND_LINE_ACTOR, time.time())
