from django.urls import path

from state.runs import converters  # noqa: F401
from state.runs.views.logs import JobLog
from state.runs.views.progress import Progress
from state.runs.views.runs import Feed, Runs
from state.runs.views.verbs import Contract1JobVerbs, JobVerbs

# A job id may hold slashes and colons, so it takes all of the path up to the last verb.
_JOB = "runs/<run:run_id>/jobs/<path:job_id>"

state = [
    path(f"{_JOB}:heartbeat", JobVerbs.as_view({"post": "heartbeat"})),
    path(f"{_JOB}:claim", JobVerbs.as_view({"post": "claim"})),
    path(f"{_JOB}:complete", JobVerbs.as_view({"post": "complete"})),
    path("runs/<run:run_id>/frontier", Progress.as_view({"get": "frontier"})),
    path("runs/<run:run_id>/log", Progress.as_view({"get": "log"})),
    path("runs/<run:run_id>/logs/<path:job_id>", JobLog.as_view({"get": "retrieve", "post": "append"})),
    path("runs", Runs.as_view({"get": "list", "post": "create"})),
    path("runs/<run:run_id>:cancel", Runs.as_view({"post": "cancel"})),
    path("runs/<run:run_id>", Runs.as_view({"get": "retrieve"})),
    path("runs/<run:run_id>/jobs", Runs.as_view({"get": "jobs"})),
    path("runs/<run:run_id>/runnable", Runs.as_view({"get": "runnable"})),
    path("runs/<run:run_id>/cancel", Runs.as_view({"post": "cancel_contract_1"})),
    path(f"{_JOB}/claim", Contract1JobVerbs.as_view({"post": "claim"})),
    path(f"{_JOB}/heartbeat", Contract1JobVerbs.as_view({"post": "heartbeat"})),
    path(f"{_JOB}/update", Contract1JobVerbs.as_view({"post": "update"})),
]
organization = [path("state/runs", Feed.as_view({"get": "list"}))]
