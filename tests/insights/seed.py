from orunbase.core.run_ids import run_id_for
from tests.insights.helpers import count
from tests.objects.helpers import put_object
from tests.runs.helpers import start_run


def seed(tenant):
    """A flaky job that deploys, and a run that is still to be looked at again."""
    slug = tenant.organization.slug
    flaky, left = f"{slug}-flaky.dev.test", f"{slug}-left.staging.test"
    run = start_run(tenant.state, {flaky: [], left: []}, runId=run_id_for(f"{slug}-insights"))
    run.finish(flaky, "failed")
    run.finish(flaky, resultDigest=put_object(tenant.state, f'{{"flaky":"{slug}"}}'.encode(), "job-result"))
    count()
