"""Totals, which outlive their runs, and the marks by which each run is counted once. Days are UTC, and times are ms."""

from django.db import models

from orunbase.accounts.models import Project
from orunbase.core.columns import ByteOrderedField
from state.runs.models import Run


class Outcome(models.TextChoices):
    PASSED = "passed"
    FAILED = "failed"
    STOPPED = "stopped"


class Due(models.Model):
    """A reason to look at a run. Rows are only added and deleted, so a report never waits for a count."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    run_key = models.BigIntegerField(db_index=True)
    at = models.DateTimeField()

    class Meta:
        indexes = (
            models.Index(fields=["at", "id"], name="due_in_order"),
            models.Index(fields=["project", "at"], name="due_by_project"),
        )

    def __str__(self) -> str:
        return f"run {self.run_key} at {self.at}"


class CountedRun(models.Model):
    """What the totals hold of a run. The key is not checked, as release 0.1.0 deletes runs without knowing this."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+", db_constraint=False)
    seq = models.IntegerField(default=0, help_text="The last event that is counted.")
    outcome = models.CharField(max_length=8, choices=Outcome.choices, blank=True, help_text="Empty while at work.")
    duration = models.BigIntegerField(null=True, help_text="If it passed.")
    failed_in = models.JSONField(default=list, help_text="The environments where its deployment's failure is counted.")
    succeeded_in = models.JSONField(default=list, help_text="Each success, as [environment, ms since 1970].")

    def __str__(self) -> str:
        return f"run {self.run_id} through event {self.seq}"


class Progress(models.Model):
    """One row. A batch is saved only if no other has been since it began to read."""

    batches = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.batches} batches"


class Day(models.Model):
    """The runs that a project started on one day, and their jobs."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    date = models.DateField()
    passed = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)
    stopped = models.IntegerField(default=0)
    memoized = models.BigIntegerField(default=0, help_text="How many jobs.")
    saved = models.BigIntegerField(default=0, help_text="The time that those would have taken.")
    worked = models.BigIntegerField(default=0, help_text="The time of the jobs that ran and passed.")
    durations = models.JSONField(default=dict, help_text="A spread, of the runs that passed.")
    waits = models.JSONField(default=dict, help_text="A spread, of the jobs' times in the queue.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "date"], name="one_day"),)

    def __str__(self) -> str:
        return str(self.date)


class EnvironmentDay(models.Model):
    """The deployments that ended in one environment on one day. An ending is [ms since 1970, whether it succeeded]."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    date = models.DateField()
    environment = ByteOrderedField(max_length=100)
    succeeded = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)
    changes = models.JSONField(default=list, help_text="The endings that differ from the one before. Pages read these.")
    endings = models.JSONField(default=list, help_text="All, in order, so that a late one can be put in its place.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "date", "environment"], name="one_environment_day"),)
        indexes = (models.Index(fields=["project", "environment", "date"], name="environment_days"),)

    def __str__(self) -> str:
        return f"{self.environment} on {self.date}"


class JobTotal(models.Model):
    """One job id in the runs of some days in a row. See `job_totals`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    days = models.SmallIntegerField()
    since = models.DateField()
    name = ByteOrderedField(max_length=256)
    passes = models.IntegerField()
    failures = models.IntegerField()
    worked = models.BigIntegerField(help_text="The time of the passes.")
    job_key = models.BigIntegerField(help_text="Its row in the newest of these runs, which may be gone.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "days", "since", "name"], name="one_job_total"),)

    def __str__(self) -> str:
        return self.name


class LastPass(models.Model):
    """How long a job took when it last ran and left a result. It stands in for a result's maker that is gone."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    name = ByteOrderedField(max_length=256)
    took = models.BigIntegerField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "name"], name="one_last_pass"),)

    def __str__(self) -> str:
        return self.name


class Failure(models.Model):
    """A job has failed on some code. It is a flake once that job has also passed there."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    code = models.CharField(max_length=255, help_text="The commit, or else the run.")
    name = ByteOrderedField(max_length=256)
    date = models.DateField(help_text="When the run that failed was started.")
    job_key = models.BigIntegerField(help_text="The row of the job that failed, which may be gone.")
    is_flake = models.BooleanField(default=False)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["project", "code", "name"], name="one_failure"),)
        indexes = (models.Index(fields=["project", "date"], name="failure_by_date"),)

    def __str__(self) -> str:
        return f"{self.name} on {self.code}"
