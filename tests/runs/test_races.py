"""Many clients at once, against two server processes."""

import json
import random

from orunbase.core.run_ids import run_id_for
from tests.objects.helpers import put_object
from tests.runs.helpers import RunClient, bare, job_list, start_run
from tests.runs.replay import assert_log_explains
from tests.support.http import all_at_once
from tests.support.programs import eventually, sample


def runners(live, run, count):
    return [run.through(live.state_as(live.admin_key)) for _ in range(count)]


def race(lanes, job, **body):
    return all_at_once(len(lanes), lambda n: lanes[n].claim(job, runnerId=f"runner-{n}", **body))


def test_of_32_runners_exactly_one_wins_each_job_and_each_retry(live):
    names = [f"job-{n}" for n in range(5)]
    run = start_run(live.state, {name: names[:n] for n, name in enumerate(names)})
    lanes = runners(live, run, 32)
    for name in names:
        for attempt, outcome in ((1, "failed"), (2, "succeeded")):
            replies = race(lanes, name, retry=True)
            (winner,) = [n for n, reply in enumerate(replies) if reply["claimed"]]
            assert {reply.get("reason") for reply in replies} == {None, "job_held"}
            bare(run.complete(name, attempt, outcome, runnerId=f"runner-{winner}"))
    assert assert_log_explains(run).announced == "succeeded"


def test_20_lanes_create_one_run_and_all_join_the_whole_of_it(live):
    jobs = job_list({f"j{n}.dev.x": [f"j{n - 1}.dev.x"] if n else [] for n in range(300)})
    run = RunClient(live.state, run_id_for("matrix"))
    lanes = runners(live, run, 20)
    digests = [put_object(live.state, f'{{"createdAt":{n}}}'.encode(), "plan") for n in range(20)]

    def create(n):
        response = lanes[n].api.post("/runs", json={"runId": run.id, "planDigest": digests[n], "jobs": jobs})
        return response.status_code, response.json()["data"]["run"]["planDigest"], len(lanes[n].jobs())

    statuses, kept, sizes = zip(*all_at_once(20, create), strict=True)
    assert sorted(statuses) == [200] * 19 + [201]
    assert (set(kept), set(sizes)) == ({digests[statuses.index(201)]}, {300})
    assert run.kinds() == ["run.created"]


def work_off(live, run, count=8):
    lanes = runners(live, run, count)

    def work(n):
        lane, shuffler, done = lanes[n], random.Random(n), []

        def step():
            for name in shuffler.sample(frontier := lane.frontier(), len(frontier)):
                if lane.claim(name, runnerId=f"runner-{n}")["claimed"]:
                    bare(lane.heartbeat(name, runnerId=f"runner-{n}"))
                    bare(lane.complete(name, runnerId=f"runner-{n}"))
                    done.append(name)
            return lane.summary()["finishedAt"]

        eventually(step, 120)
        return done

    assert sorted(name for done in all_at_once(count, work) for name in done) == sorted(run.jobs())
    assert assert_log_explains(run).announced == "succeeded"


def test_8_runners_work_off_a_random_graph(live):
    chooser, names = random.Random(7), [f"j{n}" for n in range(40)]
    work_off(
        live, start_run(live.state, {name: chooser.sample(names[:n], min(n // 4, 3)) for n, name in enumerate(names)})
    )


def test_8_runners_work_off_the_recorded_38_job_plan(live):
    folder = sample("plan-examples")
    body = json.loads((folder / "index.json").read_text())["createRunBody"]
    put_object(live.state, (folder / body["planDigest"].replace(":", "-")).read_bytes(), "plan")
    work_off(live, start_run(live.state, body.pop("jobs"), **body))


def test_a_cancel_among_completions_leaves_a_true_log(live):
    names = [f"j{n}" for n in range(15)]
    run = start_run(live.state, {**dict.fromkeys(names, ()), "last": names})
    for name in names:
        run.claim(name)
    lanes = runners(live, run, 16)
    replies = all_at_once(16, lambda n: lanes[n].complete(names[n]) if n < 15 else lanes[n].cancel())
    statuses = assert_log_explains(run).status
    assert [reply.status_code for reply in replies[:15]] == [
        200 if statuses[name] == "succeeded" else 409 for name in names
    ]
