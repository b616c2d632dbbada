import json
import re
import shlex
from pathlib import Path

from state.policies.models import Policy
from tests.clients.orun import Orun
from tests.links import github
from tests.policies.helpers import rule
from tests.secrets.helpers import Vault, audited


def write_policy(orun, path, *rules):
    file = orun.folder / path
    file.parent.mkdir(parents=True, exist_ok=True)
    about = {"apiVersion": "orun.io/v1", "kind": "SecretPolicy", "metadata": {"name": file.name.partition(".")[0]}}
    file.write_text(json.dumps(about | {"spec": {"rules": rules}}))


def test_policies_are_pushed_tested_and_met_by_real_runs(tmp_path, live, issuer):
    orun = Orun(tmp_path, live.api.root, live.access_token(live.member("admin")), secrets=True)
    main = rule("main", "allow", "staging", "*", "trigger.branch matches 'ma*'", subjects=["workflow"])
    write_policy(orun, "compositions/policies/guard.SecretPolicy.yaml", main)
    write_policy(orun, "compositions/compositions/shell-task/secret-policy.yaml", rule("typed", "deny", "", "SIGN_*"))
    write_policy(orun, "policies/own.SecretPolicy.yaml", rule("laptops", "deny", "", "PAY*", "!trigger.declared"))
    assert orun("policy", "push").count(" updated") == 3
    assert orun("policy", "push").count(" unchanged") == 3
    write_policy(orun, "policies/own.SecretPolicy.yaml", rule("both", "deny", "", "", 'env == "a" && env == "b"'))
    assert "Rule 'both'" in orun("policy", "push", status=1)
    assert Policy.objects.count() == 3

    test = ["policy", "test", "--ref", "secret://acme/bakery/staging/PAYMENT_KEY", "--as"]
    assert "deny  ruleId=laptops" in orun(*test, "user")
    assert "=> ALLOW" in orun(*test, "workflow", "--platform", "ci-oidc", "--branch", "main", "--declared")
    assert "reason=no-matching-grant" in orun(*test, "workflow", "--platform", "ci-oidc", "--declared")

    Vault(live, "staging").set("PAYMENT_KEY", "very-secret-value")
    orun.plan("--env", "staging")
    assert "in the environment 'staging' to this caller" in orun(*orun.run_arguments("laptop"), status=1)
    assert audited("served") == []
    github.link(live)
    del orun.env["ORUN_TOKEN"]
    assert "succeeded" in orun(*orun.run_arguments("ci"), "--runner", "local", **issuer.job_variables())
    assert {(entry["key"], entry["rule_id"]) for entry in audited("served")} == {
        ("DB_URL", "main"),
        ("PAYMENT_KEY", "main"),
    }


def test_the_manuals_example_and_every_form_that_the_cli_sends(tmp_path, live):
    orun = Orun(tmp_path, live.api.root, live.key("admin"))
    manual = (Path(__file__).parents[2] / "docs/secret-policies.md").read_text()
    example, commands = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)[:2]
    forms = ['component.name in ["till", "orders"]', "servesFrom == 'project'", "trigger.branch matches 'é\\*'"]
    denies = [rule("team", "deny", "", "", 'subject in team "core"'), rule("forms", "deny", "", "", *forms)]
    write_policy(orun, "compositions/policies/forms.SecretPolicy.yaml", *denies)
    (orun.folder / "compositions/policies/production.SecretPolicy.yaml").write_text(example)
    push, test = (shlex.split(line)[1:] for line in commands.splitlines())
    assert orun(*push).count(" updated") == 2
    assert "allow  ruleId=main" in orun(*test)
    assert "allow  ruleId=main" in orun(*test, "--as", "user:usr_1,team:core")
    assert "deny  ruleId=forms" in orun(*test, "--component", "orders", "--serves-from", "project", "--branch", "é\\1")
