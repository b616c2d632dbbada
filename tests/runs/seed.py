from orunbase.core.run_ids import run_id_for
from tests.objects.helpers import put_object
from tests.runs.helpers import start_run


def seed(tenant):
    slug = tenant.organization.slug
    build, check, ship, tell = (f"{slug}-{name}.staging.apply" for name in ("build", "check", "ship", "tell"))
    run = start_run(
        tenant.state,
        {build: [], check: [build], ship: [build], tell: [ship]},
        runId=run_id_for(f"{slug}-seed"),
        environment="staging",
        git={"commit": f"{slug}c0ffee", "ref": f"refs/heads/{slug}-main"},
        labels={"team": slug},
    )
    result = put_object(tenant.state, f'{{"exit":0,"of":"{slug}"}}'.encode(), "job-result")
    run.finish(build, resultDigest=result, jobInputHash=f"sha256:{slug}")
    run.finish(check, "failed", errorText=f"{slug} broke")
    run.finish(check, "failed", errorText=f"{slug} broke again")
    run.claim(ship)
    run.append(ship, f"shipping {slug}\n")
    return {"run_id": run.id, "job_id": ship}
