from collections.abc import Iterable
from typing import Any

import orjson
from rest_framework.serializers import DictField, ListField, Serializer, SerializerMethodField, ValidationError

from orunbase.api.fields import (
    OPTIONAL,
    OPTIONAL_TEXT,
    Choice,
    Content,
    Digest,
    Flag,
    Integer,
    Text,
    TextOrNull,
    Timestamp,
)
from orunbase.api.serializers import CreatorSerializer
from orunbase.core import clock
from orunbase.core.run_ids import RUN_ID
from state.runs import idleness, rules
from state.runs.models import JobStatus, Run, RunStatus, Source

MAX_LABELS = 100


class Labels(DictField):
    child = Text(allow_blank=True, max_length=4096)
    _name = Text(max_length=256)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict):
            if len(data) > MAX_LABELS:
                raise ValidationError(f"A run has at most {MAX_LABELS} labels.")
            for name in data:
                self._name.run_validation(name)
        return super().to_internal_value(data)


class NewGitSerializer(Serializer[Any]):
    commit = Text(max_length=255, **OPTIONAL_TEXT)
    ref = Text(max_length=512, **OPTIONAL_TEXT)
    dirty = Flag(**OPTIONAL)


class NewRunSerializer(Serializer[Any]):
    """All but `jobs`, which plans.checked_jobs reads."""

    runId = Text()
    planDigest = Digest()
    source = Choice(Source.values, **OPTIONAL)  # type: ignore[assignment]
    environment = Text(max_length=255, **OPTIONAL_TEXT)
    git = NewGitSerializer(**OPTIONAL)
    labels = Labels(**OPTIONAL)

    def to_internal_value(self, data: Any) -> Any:
        source = data.get("source")
        if isinstance(source, dict):  # the contract's second spelling of `git`
            data = {**data, "source": None, "git": data.get("git") or source}
        return super().to_internal_value({**data, "source": None} if source == "" else data)

    def validate_runId(self, run_id: str) -> str:
        if not RUN_ID.fullmatch(run_id):
            raise ValidationError("Must be 26 upper-case Crockford base32 characters.")
        return run_id


class RunnerSerializer(Serializer[Any]):
    runnerId = Text(max_length=256)


class ClaimSerializer(RunnerSerializer):
    retry = Flag(**OPTIONAL)
    hermetic = Flag(**OPTIONAL)
    jobInputHash = Text(max_length=256, **OPTIONAL_TEXT)
    wait = Integer(min_value=0, **OPTIONAL)


class LeaseSerializer(RunnerSerializer):
    leaseEpoch = Integer(min_value=0, max_value=2**31 - 1)


class CompletionSerializer(LeaseSerializer):
    outcome = Choice([rules.SUCCEEDED, rules.FAILED])
    resultDigest = Digest(**OPTIONAL_TEXT)
    jobInputHash = Text(max_length=256, **OPTIONAL_TEXT)
    errorText = Content(**OPTIONAL)


class UpdateSerializer(RunnerSerializer):
    status = Choice([rules.SUCCEEDED, rules.FAILED])
    errorText = Content(**OPTIONAL)


class LogAppendSerializer(RunnerSerializer):
    content = Content()


class GitSerializer(Serializer[Any]):
    commit = Text(source="git_commit")
    ref = Text(source="git_ref")
    dirty = Flag(source="git_dirty")


class StarterSerializer(CreatorSerializer):
    displayName = Text(source="creator_name")


class JobCountsSerializer(Serializer[Any]):
    queued = Integer()
    running = Integer()
    succeeded = Integer()
    failed = Integer()


class RunSerializer(Serializer[Run]):
    runId = Text(source="ulid")
    orgId = Text(source="organization_id")
    projectId = Text(source="project_id")
    environment = TextOrNull()
    status = Choice(RunStatus.values)
    idle = SerializerMethodField()
    planDigest = Text(source="plan_digest")
    source = Choice(Source.values)  # type: ignore[assignment]
    git = GitSerializer(source="*")
    labels = Labels()
    createdBy = StarterSerializer(source="*")
    createdAt = Timestamp(source="created_at")
    startedAt = Timestamp(source="started_at", allow_null=True)
    finishedAt = Timestamp(source="finished_at", allow_null=True)
    jobCounts = JobCountsSerializer(source="*")

    def get_idle(self, run: Run) -> bool:
        return idleness.is_idle(run)


class JobSerializer(Serializer[Any]):
    """The shape of `present_jobs`, which is ten times quicker over a plan of 50,000."""

    runId = Text()
    jobId = Text()
    orgId = Text()
    projectId = Text()
    component = Text(allow_null=True)
    deps = ListField(child=Text())
    status = Choice(JobStatus.values)
    runnerId = Text(allow_null=True)
    leaseExpiresAt = Timestamp(allow_null=True)
    attempt = Integer()
    errorText = Content(allow_null=True)
    startedAt = Timestamp(allow_null=True)
    finishedAt = Timestamp(allow_null=True)
    memoized = Flag()


JOB_COLUMNS = (
    *("name", "component", "deps", "status", "runner_id", "lease_expires_at"),
    *("attempt", "error_json", "started_at", "finished_at", "memoized"),
)


def present_jobs(run: Run, jobs: Iterable[Any]) -> list[dict[str, Any]]:
    """Takes named rows of JOB_COLUMNS."""
    return [
        {
            "runId": run.ulid,
            "jobId": job.name,
            "orgId": run.organization_id,
            "projectId": run.project_id,
            "component": job.component or None,
            "deps": orjson.Fragment(job.deps),
            "status": job.status,
            # The column keeps the last holder, who is not this attempt's until it is claimed.
            "runnerId": job.runner_id if job.started_at and not job.memoized else None,
            "leaseExpiresAt": clock.rfc3339(job.lease_expires_at),
            "attempt": job.attempt,
            "errorText": orjson.Fragment(job.error_json),
            "startedAt": clock.rfc3339(job.started_at),
            "finishedAt": clock.rfc3339(job.finished_at),
            "memoized": job.memoized,
        }
        for job in jobs
    ]
