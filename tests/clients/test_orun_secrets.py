import pytest

from orunbase.core.run_ids import run_id_for
from tests.clients.orun import Orun
from tests.runs.helpers import RunClient
from tests.secrets.helpers import Vault, audited


@pytest.fixture
def orun(tmp_path, live):
    return Orun(tmp_path, live.api.root, live.access_token(live.member("admin")), secrets=True)


def test_every_secrets_command(orun, tmp_path):
    def secrets(command, **options):
        return orun("secrets", *command.split(), **options)

    for where in (
        "KEY --env staging",
        "REGION --project",
        "COMPANY --shared --locked",
        "MINE --env staging --personal",
    ):
        secrets(f"set {where}", input="first-value")
    assert "rotate" in secrets("set KEY --env staging", input="again", status=1)
    assert "locked" in secrets("set COMPANY --project", input="below", status=1)
    secrets("rotate KEY --env staging", input="second-value")
    assert "second-value" in secrets("reveal KEY --env staging --break-glass --reason drill")
    assert secrets("versions KEY --env staging").count("active") == 2
    (tmp_path / "env").write_text("ALPHA=1\nBETA=2\n")
    secrets(f"import --from-dotenv {tmp_path / 'env'} --env staging")
    secrets("revoke BETA --env staging")
    own, chain = secrets("list --env staging"), secrets("list --env staging --chain")
    keys = ["ALPHA", "BETA", "COMPANY", "KEY", "MINE", "REGION"]
    assert [key for key in keys if f"\n{key} " in own] == ["ALPHA", "KEY", "MINE"]
    assert [key for key in keys if f"\n{key} " not in chain] == ["BETA"]


def test_the_whole_bakery_with_its_secrets_and_outputs(orun, live):
    orun.plan("--env", "staging")
    assert "PAYMENT_KEY" in orun(*orun.run_arguments("unset"), status=1)
    staging = Vault(live, "staging")
    staging.set("PAYMENT_KEY", "very-secret-value")
    assert "5 succeeded · 1 cached" in orun(*orun.run_arguments("set"))
    assert [secret["secretKey"] for secret in staging.list()] == ["DB_CA", "DB_URL", "PAYMENT_KEY"]
    assert {entry["key"] for entry in audited("served")} == {"DB_URL", "PAYMENT_KEY"}
    assert "very-secret-value" not in RunClient(live.state, run_id_for("set")).job_log("orders.staging.ship")["content"]
