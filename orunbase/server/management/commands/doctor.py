import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPException
from typing import Any, NamedTuple

import psycopg
from django.core.management.base import CommandError, CommandParser
from django.db import Error as DatabaseError
from django.db import connection

from orunbase.core import commands, errors, sql
from orunbase.core.outside import Party
from orunbase.server.doctor import configuration, database, mail, proxy, storage
from orunbase.server.doctor.outcomes import Failed, Outcome, Skipped
from orunbase.server.management.commands.serve import default_workers

OK = "ok"


class Check(NamedTuple):
    name: str
    run: Callable[[], str]
    cure: str = ""  # for an error or silence
    needs: str = ""  # the check without which it can say nothing
    seconds: int = 15


def _checks(workers: int) -> Iterator[Check]:
    yield Check("variables", configuration.variables)
    yield Check("public URL", configuration.public_url)
    yield Check("trusted proxies", configuration.trusted_proxies)
    yield Check("data folder", storage.data_folder, storage.FOLDER_CURE)
    yield Check("key files", configuration.key_files, storage.FOLDER_CURE)
    yield Check("free disk", storage.free_disk, storage.FOLDER_CURE)
    yield Check("blob store", storage.blob_store, storage.BLOBS_CURE, seconds=30)
    yield Check("database", database.reachable, database.CURE)
    of_the_database = partial(Check, cure=database.CURE, needs="database")
    yield of_the_database("fitness", database.fitness)
    yield of_the_database("writes", database.writable)
    yield of_the_database("migrations", database.migrations)
    yield of_the_database("master key", database.master_key)
    if sql.POSTGRES:
        yield of_the_database("connections", partial(database.connections, workers))
        yield of_the_database("LISTEN", database.listen)
        yield of_the_database("durability", database.durability)
        yield of_the_database("clock", database.clock)
    yield Check("mail", mail.server, mail.CURE, seconds=30)
    yield Check("proxy", proxy.reachable, proxy.CURE)
    of_the_proxy = partial(Check, cure=proxy.CURE, needs="proxy")
    yield of_the_proxy("Terraform's locks", proxy.locks)
    yield of_the_proxy("large bodies", proxy.large_bodies, cure=proxy.BODY_CURE, seconds=120)
    yield of_the_proxy("streaming", proxy.streaming)
    yield of_the_proxy("forwarded headers", proxy.forwarded_headers)


class Command(commands.Command):
    help = "Test the settings, the database, the blob store, the clock, mail and the proxy, and give each fault's cure."
    migrates = checks_database = draws_on_reserve = False

    def add_arguments(self, parser: CommandParser) -> None:
        about = "how many all the nodes have together (default: %(default)s)"
        parser.add_argument("--workers", type=int, default=default_workers(), metavar="N", help=about)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["workers"] < 1:
            raise CommandError("--workers must be at least 1.")
        words: dict[str, str] = {}
        for check in _checks(options["workers"]):
            try:
                if check.needs and words[check.needs] != OK:
                    raise Skipped(f"It needs the {check.needs}.")
                word, finding, cure = OK, _run(check), ""
            except Outcome as outcome:
                word, finding, cure = outcome.word, outcome.finding, outcome.cure
            words[check.name] = word
            self.stdout.write(f"{word:<6}{check.name:<19}{_printable(finding)}")
            if cure:
                self.stdout.write(f"{'':<25}Cure: {_printable(cure)}")
            self.stdout.flush()
        if failed := [name for name, word in words.items() if word == Failed.word]:
            raise CommandError(f"Failed: {', '.join(failed)}.")


def _run(check: Check) -> str:
    def on_its_own_connection() -> str:
        with closing(connection):
            return check.run()

    try:
        return Party("It", at_once=1, seconds=check.seconds).call(on_its_own_connection)
    except errors.ApiError as refusal:
        finding, _, cure = refusal.message.partition(". ")
        raise Failed(f"{finding.rstrip('.')}.", cure or check.cure) from None
    except (OSError, DatabaseError, psycopg.Error, HTTPException) as failure:
        cause = str(failure).partition("\n")[0] or type(failure).__name__
        raise Failed(f"{cause.rstrip('.')}.", check.cure) from None


def _printable(text: str) -> str:
    """Libraries and other servers word some of it, and may quote an address with its password."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", " ".join(text.split()))
    return text if text.isprintable() else repr(text)[1:-1]
