"""What the cases of one measurement share."""

from contextlib import ExitStack
from functools import cached_property

from tests.bench import targets
from tests.bench.report import Report


class Bench(ExitStack):
    """`references` has a Target for "records", for "runs", for both or for neither.

    `baseline` is the virtual environment of an earlier release, or None.
    """

    def __init__(self, databases, references, baseline, sizes):
        super().__init__()
        self.databases, self.references, self.baseline, self.sizes = databases, references, baseline, sizes
        self.aged = {}  # by database, a week-old and a year-old installation
        self.report = Report([targets.DATABASES[database] for database in databases])

    def new_server(self, database, **options):
        return targets.orunbase(database, LEASE_SECONDS=self.sizes.lease_seconds, **options)

    def new_baselines(self):
        return [self.new_server(database, release=self.baseline) for database in self.databases if self.baseline]

    @cached_property
    def ours(self):
        return [self.enter_context(self.new_server(database)) for database in self.databases]

    @cached_property
    def baselines(self):
        return list(map(self.enter_context, self.new_baselines()))

    def rivals(self, protocol):
        return [*self.ours, *self.baselines, *filter(None, [self.references.get(protocol)])]
