"""What the cases of one measurement share."""

from contextlib import ExitStack
from functools import cached_property

from tests.bench import targets
from tests.bench.floor import DatabaseAlone
from tests.bench.report import Report


class Bench(ExitStack):
    """`references` has a Target for "records", for "runs", for both or for neither."""

    def __init__(self, databases, references, sizes):
        super().__init__()
        self.databases, self.references, self.sizes = databases, references, sizes
        self.report = Report([targets.DATABASES[database] for database in databases])

    def new_server(self, database):
        return targets.orunbase(database, LEASE_SECONDS=self.sizes.lease_seconds)

    @cached_property
    def ours(self):
        return [self.enter_context(self.new_server(database)) for database in self.databases]

    @cached_property
    def floors(self):
        return {target: self.enter_context(DatabaseAlone(target)) for target in self.ours}

    def rivals(self, protocol):
        return [*self.ours, *filter(None, [self.references.get(protocol)])]
