import json

from django.db import models
from django.db.models.functions import Coalesce

from orunbase.accounts.models import Organization, Project
from orunbase.core import clock
from orunbase.core.columns import ByteOrderedField


class RunStatus(models.TextChoices):
    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELED = "canceled"


class JobStatus(models.TextChoices):
    QUEUED = "queued"
    CLAIMED = "claimed"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    CANCELED = "canceled"


class Source(models.TextChoices):
    CLI = "cli", "CLI"
    CI = "ci", "CI"


# Who a run is from: the account that set its pipeline off, or else whoever's token made it.
PERSON = Coalesce("ci_login", "creator_id")
# The console goes by what CI proved. The API's filter goes by the client's word, as its `git` does.
SHOWN_BRANCH = Coalesce("proved_branch", "branch")


class KeptRuns(models.Manager["Run"]):
    def get_queryset(self) -> models.QuerySet["Run"]:
        return super().get_queryset().filter(retired=False)


class Run(models.Model):
    """One execution of a plan. Its row is the lock that every change to its jobs takes first."""

    organization = models.ForeignKey(Organization, models.CASCADE, related_name="runs", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs", db_index=False)
    ulid = models.CharField("run id", max_length=26)
    plan_digest = models.CharField(max_length=71)
    source = models.CharField(max_length=8, choices=Source.choices)
    environment = models.CharField(max_length=255, blank=True)
    git_commit = ByteOrderedField(max_length=255, blank=True)
    git_ref = models.CharField(max_length=512, blank=True)
    git_dirty = models.BooleanField(default=False)
    branch = models.CharField(max_length=512, blank=True, help_text="The ref, without refs/heads/.")
    labels = models.JSONField(default=dict)
    dry_run = models.BooleanField(default=False)
    creator_id = models.CharField(max_length=40)
    creator_kind = models.CharField(max_length=20)
    creator_name = models.CharField(max_length=255)
    pipeline = models.JSONField(null=True, help_text="What CI proved about itself: the fields of a starters.Pipeline.")
    proved_branch = models.CharField(max_length=512, null=True, help_text="Its ref, as in `branch`.")  # noqa: DJ001
    ci_login = models.CharField(max_length=255, null=True, help_text="Its actor, in small letters.")  # noqa: DJ001
    starter_key = models.CharField(max_length=40, db_default="", help_text="Empty until it has its deployments.")
    is_preview = models.BooleanField(db_default=False, help_text="It passes the gate, and is never admitted.")
    created_at = models.DateTimeField(default=clock.now)

    # The rest follows from the jobs. It is kept here so that no verb has to count them.
    status = models.CharField(max_length=16, choices=RunStatus.choices, default=RunStatus.PENDING)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    idle_since = models.DateTimeField(default=clock.now, help_text="When a lease last ended.")
    idle_at = models.DateTimeField(null=True, help_text="When it turns idle, as last reported. Null if it cannot.")
    queued = models.IntegerField(default=0)
    runnable = models.IntegerField(default=0)
    running = models.IntegerField(default=0)
    succeeded = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)
    seq = models.IntegerField(default=0, help_text="The last event's number.")
    log_chunks = models.BigIntegerField(default=0)
    log_bytes = models.BigIntegerField(default=0)
    unreported = models.BooleanField(db_default=True, help_text="Its deployments lag behind its jobs.")
    unannounced_from = models.IntegerField(null=True, help_text="Its first event that the audit trail still lacks.")
    retired = models.BooleanField(default=False, help_text="Past its retention, and being removed in batches.")

    objects = KeptRuns()
    with_retired = models.Manager()  # noqa: DJ012

    class Meta:
        constraints = (models.UniqueConstraint(fields=["ulid", "project"], name="run_id_in_project"),)
        indexes = (
            models.Index(fields=["created_at", "id"], name="run_feed"),
            models.Index(fields=["project", "created_at", "id"], name="run_by_project"),
            models.Index(fields=["organization", "created_at", "id"], name="run_by_organization"),
            models.Index(fields=["organization", "status", "created_at", "id"], name="run_by_status"),
            models.Index(fields=["organization", "environment", "created_at", "id"], name="run_by_environment"),
            models.Index(fields=["organization", "branch", "created_at", "id"], name="run_by_branch"),
            models.Index(fields=["organization", "source", "created_at", "id"], name="run_by_source"),
            models.Index("organization", SHOWN_BRANCH, "created_at", "id", name="run_by_shown_branch"),
            models.Index("organization", PERSON, "created_at", "id", name="run_by_person"),
            models.Index(fields=["git_commit"], name="run_by_commit"),
            models.Index(
                fields=["project", "retired", "log_chunks", "log_bytes"],
                condition=models.Q(log_chunks__gt=0),
                name="run_log_usage",
            ),
            models.Index(fields=["id"], condition=models.Q(retired=True), name="run_retired"),
            models.Index(fields=["id"], condition=models.Q(unreported=True), name="run_unreported"),
            models.Index(fields=["idle_at"], condition=models.Q(idle_at__isnull=False), name="run_by_idleness"),
            models.Index(
                fields=["organization", "created_at", "id"], condition=models.Q(idle_at__isnull=False), name="run_left"
            ),
        )

    def __str__(self) -> str:
        return self.ulid

    @property
    def job_count(self) -> int:
        return self.queued + self.running + self.succeeded + self.failed

    def proved(self, fact: str) -> str:
        """A field of its pipeline, or nothing. `git_commit` and `git_ref` are always the client's word."""
        return str((self.pipeline or {}).get(fact, ""))

    @property
    def commit(self) -> str:
        return self.proved("commit") or self.git_commit

    @property
    def ref(self) -> str:
        return self.proved("ref") or self.git_ref


class Job(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs", db_index=False)
    name = ByteOrderedField("job id", max_length=256)
    component = models.CharField(max_length=256, blank=True)
    environment = models.CharField(max_length=256, blank=True)
    deps = models.TextField(default="[]", help_text="The ids of its dependencies, as JSON.")
    waiting_on = models.IntegerField(default=0, help_text="How many of them have not succeeded.")

    status = models.CharField(max_length=16, choices=JobStatus.choices, db_default=JobStatus.QUEUED)
    attempt = models.IntegerField(db_default=1, help_text="Also the lease epoch.")
    expiries = models.IntegerField(db_default=0, help_text="Leases lost since it was created or last retried.")
    memoized = models.BooleanField(db_default=False)
    runnable_at = models.DateTimeField(null=True, help_text="When a dependency last succeeded, or its lease expired.")
    started_at = models.DateTimeField(null=True, help_text="When this attempt was claimed.")
    finished_at = models.DateTimeField(null=True)
    error_json = models.TextField(db_default="null", help_text="The error text, as JSON, since it may hold NUL.")
    result_digest = models.CharField(max_length=71, db_default="")
    input_hash = models.CharField(max_length=256, null=True, help_text="Names its memoized result.")  # noqa: DJ001
    maker_key = models.BigIntegerField(null=True, help_text="If it is memoized, the job that made its result.")
    completed_seq = models.IntegerField(null=True, help_text="The event of this attempt's accepted completion.")

    # The current holder, or else the last one, who may still append to the log.
    runner_id = models.CharField(max_length=256, db_default="")
    holder_id = models.CharField(max_length=40, db_default="", help_text="The actor that took the lease.")
    epochless = models.BooleanField(db_default=False, help_text="The lease was taken by a contract 1 claim.")
    lease_expires_at = models.DateTimeField(null=True)
    claim_key = models.CharField(
        max_length=48, db_default="", help_text="Recognizes the winning claim if it is resent."
    )
    claimed_seq = models.IntegerField(db_default=0, help_text="The event of that claim.")
    admission = models.CharField(max_length=10, db_default="", help_text="What the gate made of it, if it met one.")
    held_until = models.DateTimeField(
        null=True, help_text="In a protected run, a claim on it counts as held till then."
    )

    log_chunks = models.IntegerField(db_default=0)
    log_bytes = models.BigIntegerField(db_default=0)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["run", "name"], name="job_id_in_run"),)
        indexes = (
            models.Index(
                fields=["run", "name"], condition=models.Q(status="queued", waiting_on=0), name="job_frontier"
            ),
            models.Index(fields=["run"], condition=models.Q(status="claimed"), name="job_leases"),
            models.Index(fields=["held_until"], condition=models.Q(held_until__isnull=False), name="job_holds"),
            models.Index(fields=["run", "result_digest"], condition=~models.Q(result_digest=""), name="job_results"),
        )

    def __str__(self) -> str:
        return self.name

    @property
    def error_text(self) -> str:
        return json.loads(self.error_json) or ""


class RunEnvironment(models.Model):
    """An environment that some of a run's jobs are in, so that a search for runs need not read their jobs.

    The key is not checked, as a node of release 0.1.0 deletes runs without knowing this table.
    """

    pk = models.CompositePrimaryKey("run", "name")
    run = models.ForeignKey(Run, models.CASCADE, related_name="environments", db_index=False, db_constraint=False)
    name = models.CharField(max_length=256)

    def __str__(self) -> str:
        return self.name


class Edge(models.Model):
    """Written once with its run, up to 500,000 at a time, which checked foreign keys would slow tenfold."""

    pk = models.CompositePrimaryKey("dependency", "dependent")
    dependency = models.ForeignKey(Job, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    dependent = models.ForeignKey(Job, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)

    def __str__(self) -> str:
        return f"{self.dependent_id} needs {self.dependency_id}"


class EarlierCompletion(models.Model):
    """The accepted completion of an attempt that was retried since, so that its repeat still gets a 200."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="earlier_completions")
    attempt = models.IntegerField()
    runner_id = models.CharField(max_length=256)
    seq = models.IntegerField()

    def __str__(self) -> str:
        return f"attempt {self.attempt} of {self.job_id}"


class Event(models.Model):
    pk = models.CompositePrimaryKey("run", "seq")
    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    seq = models.IntegerField()
    body = models.TextField(help_text="The finished JSON, so that reading a log is joining strings.")

    def __str__(self) -> str:
        return f"event {self.seq} of {self.run_id}"


class LogChunk(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="chunks", db_index=False)
    seq = models.IntegerField()
    attempt = models.IntegerField()
    size = models.IntegerField()
    content = models.BinaryField(help_text="UTF-8, with lone surrogates passed through.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["job", "seq"], name="chunk_in_job"),)

    def __str__(self) -> str:
        return f"chunk {self.seq} of {self.job_id}"


class Memo(models.Model):
    """The stored result of a hermetic job's inputs."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="memos", db_index=False)
    input_hash = models.CharField(max_length=256)
    result_digest = models.CharField(max_length=71)
    job_name = models.CharField("job id", max_length=256)
    maker_key = models.BigIntegerField(null=True, help_text="The job that made it, which it may outlive.")
    git_commit = models.CharField(max_length=255, null=True, help_text="As that job's client named it.")  # noqa: DJ001
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        verbose_name = "memoized result"
        constraints = (models.UniqueConstraint(fields=["project", "input_hash"], name="memo_in_project"),)

    def __str__(self) -> str:
        return self.job_name


class Sweep(models.Model):
    """One row, by which the lease sweep notices that no server has been taking heartbeats."""

    last_sweep = models.DateTimeField()
    grace_until = models.DateTimeField()

    def __str__(self) -> str:
        return f"swept at {self.last_sweep}"
