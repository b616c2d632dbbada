import argparse
import re
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command, load_command_class

from orunbase.accounts.models import AuditEntry
from orunbase.core import clock
from orunbase.core.run_ids import run_id_for
from state.deployments import protecting
from state.deployments.models import CiAccount, Protection
from state.environments.management.rule_flags import FLAGS
from tests.environments.helpers import (
    MAIN,
    SHIP,
    Approver,
    deploy,
    deployment_of,
    outcome,
    pipeline,
    protect,
    protection_path,
    refused_run,
)
from tests.support.http import data

pytestmark = pytest.mark.slow_on_postgres

BAKERY, PRODUCTION = ("acme", "bakery"), ("acme", "bakery", "production")


@pytest.fixture
def orunbase(capsys):
    def run(*arguments):
        call_command(*arguments)
        return capsys.readouterr()

    return run


def rules_of(tenant):
    return data(tenant.api.get(protection_path(tenant)))["protection"]


def cells(text):
    return [re.split("  +", line) for line in text.splitlines()]


def test_every_rule_has_a_flag_and_every_argument_has_help():
    assert {*FLAGS, "freeze"} == set(protecting.FIELDS)
    for name in ("env", "deployment"):
        parser = load_command_class("state.environments", name).create_parser("orunbase", name)
        (verbs,) = (each for each in parser._actions if isinstance(each, argparse._SubParsersAction))
        for verb in verbs.choices.values():
            assert verb.format_help()
            assert [each.dest for each in verb._actions if not each.help] == []


def test_protect_sets_each_rule_and_then_changes_only_what_is_given(acme, orunbase):
    acme.key(name="robot")
    flags = (
        f"--ref {MAIN} --ref refs/tags/v* --event Push,release --deployer key:robot --approvals 1 "
        "--approver role:builder --self-approval --wait 60 --others Preview --preview-secret READ_ONLY "
        "--preview-state --plan-job plan --no-refuse-outdated"
    )
    orunbase("env", "protect", "acme", "bakery", " Production", *flags.split())
    expected = {"allowedRefs": [MAIN, "refs/tags/v*"], "allowedEvents": ["push", "release"], "deployers": ["key:robot"]}
    expected |= {"approvals": 1, "approvers": ["role:builder"], "allowSelfApproval": True, "waitSeconds": 60}
    expected |= {"others": "preview", "previewSecrets": ["READ_ONLY"], "previewState": True, "planJobs": ["plan"]}
    assert rules_of(acme).items() >= (expected | {"refuseOutdated": False}).items()

    orunbase("env", "freeze", *PRODUCTION, "--reason", "Holidays")
    before = rules_of(acme)
    printed = orunbase("env", "protect", *PRODUCTION, "--wait", "0", "--no-preview-state", "--plan-job", "").out
    assert rules_of(acme) == before | {"waitSeconds": 0, "previewState": False, "planJobs": []}
    assert ["--wait", "0"] in cells(printed)
    assert AuditEntry.objects.filter(action="environment.protection_changed", actor_name="Command line").count() == 2


def test_flags_take_what_the_consoles_form_takes(acme, orunbase):
    acme.key(name="robot")
    email = acme.member("admin").email
    orunbase("env", "protect", *PRODUCTION, "--ref", "main", "--deployer", "robot, admins", "--approver", email)
    expected = {"allowedRefs": [MAIN], "deployers": ["key:robot", "role:admin"], "approvers": [f"user:{email}"]}
    assert rules_of(acme).items() >= expected.items()
    orunbase("env", "freeze", *PRODUCTION, "--reason", "Lunch", "--until", "2h")
    assert round((Protection.objects.get().freeze_until - clock.now()) / timedelta(hours=1)) == 2


@pytest.mark.parametrize("arguments", ["env show acme bakery prod", "deployment list acme bakery --env prod"])
def test_a_mistyped_environment_is_told_from_an_empty_one(acme, orunbase, arguments):
    with pytest.raises(CommandError, match=r"bakery has no environment 'prod'\. It has dev, production, staging"):
        orunbase(*arguments.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("protect --event pull_request_target", "--event: 'pull_request_target' runs a stranger's"),
        ("protect --deployer user:nobody@example.com", "--deployer: .* names no member"),
        ("protect --approver role:chef", "--approver: 'role:chef' "),
        ("protect --approvals 1 --approver ,", "--approver: Names nobody"),
        ("protect --approvals 7", "--approvals: Must be from 0 to 6"),
        ("protect --wait -1", "--wait: Must be from 0"),
        ("protect --preview-secret 1=2", "--preview-secret: "),
        ("protect --plan-job api.plan", "--plan-job: "),
        ("protect --others allow", "--others: invalid choice"),
        ("freeze --reason=", "--reason: Say why"),
        ("freeze --reason x --until 2001-01-01", "--until: 2001-01-01T00:00:00.* has already passed"),
        ("freeze --reason x --until friday", "--until: 'friday' is not a time"),
        ("freeze --reason x --until 9999-12-31T23:59-10:00", "--until: .* is not a time"),
    ],
)
def test_a_refusal_names_the_flag_and_changes_nothing(acme, orunbase, arguments, message):
    before, (verb, *flags) = protect(acme), arguments.split()
    with pytest.raises(CommandError, match=message):
        orunbase("env", verb, *PRODUCTION, *flags)
    assert rules_of(acme) == before


def test_warnings_are_printed_until_their_cause_is_gone(acme, orunbase):
    email = acme.member("admin").email
    warned = orunbase("env", "protect", *PRODUCTION, "--ref", MAIN, "--approvals", "2").err
    assert [text in warned for text in ("No repository is linked", "covers only 1", email)] == [True] * 3
    orunbase("env", "ci-account", "acme", email.upper(), "@Octocat")
    assert CiAccount.objects.get().login == "octocat"
    assert email not in orunbase("env", "show", *PRODUCTION).err
    with pytest.raises(CommandError, match="required"):
        orunbase("env", "ci-account", "acme", email)
    orunbase("env", "ci-account", "acme", email, "--forget")
    assert email in orunbase("env", "show", *PRODUCTION).err
    assert "prodution is a new environment" in orunbase("env", "protect", *BAKERY, "prodution").err


def test_freeze_unfreeze_and_unprotect(acme, orunbase):
    protect(acme)
    orunbase("env", "freeze", *PRODUCTION, "--reason", "Stocktaking", "--until", "2999-01-02 09:00+01:00")
    assert re.search("until 2999-01-02T08:00:00.*: Stocktaking", refused_run(pipeline(acme))[1])
    assert "Stocktaking" in orunbase("env", "show", *PRODUCTION).out
    orunbase("env", "unfreeze", *PRODUCTION)
    assert outcome(deploy(pipeline(acme))) == "granted"
    assert "no longer protected" in orunbase("env", "unprotect", *PRODUCTION).out
    assert rules_of(acme) is None
    with pytest.raises(CommandError, match="Protect it first"):
        orunbase("env", "freeze", *PRODUCTION, "--reason", "Stocktaking")
    for verb in ("unprotect", "show", "unfreeze"):
        with pytest.raises(CommandError, match="has no environment"):
            orunbase("env", verb, *BAKERY, "prod")


def test_show_gives_the_rules_the_queue_and_what_is_live(acme, orunbase):
    protect(acme)
    shipped = deploy(pipeline(acme, sha="a" * 40))
    shipped.finish(SHIP)
    protect(acme, approvals=2)
    first, second = deploy(pipeline(acme)), deploy(acme.state, git={"commit": "b" * 40, "ref": "x\n\x1b[2Jy"})
    Approver(acme).approve(first)
    rules, queue, live = map(cells, orunbase("env", "show", *PRODUCTION).out.split("\n\n"))
    assert ["--approvals", "2"] in rules
    assert [row[1:3] for row in queue[2:]] == [
        [first.id, "awaiting_approval (1 of 2)"],
        [second.id, "awaiting_approval (0 of 2)"],
    ]
    assert queue[3][3:5] == ["bbbbbbbbbbbb (unverified)", r"x\n\x1b[2Jy"]
    assert [row[:4] for row in live[2:]] == [["api", "a" * 12, MAIN, shipped.id]]


def test_list_filters_and_says_when_there_are_more(acme, rival, orunbase):
    old = deploy(acme.state, {"web.staging.ship": []}, runId=run_id_for("day-1"))
    old.finish("web.staging.ship")
    new, foreign = deploy(acme.state), deploy(rival.state)

    def listed(*arguments):
        return [row[4] for row in cells(orunbase("deployment", "list", *arguments).out)[1:]]

    assert listed() == [foreign.id, new.id, old.id]
    assert listed("acme") == listed(*BAKERY) == [new.id, old.id]
    for flag in ("--env=Staging", "--status=succeeded", "--component=web", "--run=day-1"):
        assert listed(flag) == [old.id]
    assert listed("--limit=1") == [foreign.id]
    assert "--limit shows more" in orunbase("deployment", "list", "--limit=2").err
    with pytest.raises(CommandError, match="--limit"):
        listed("--limit=-1")


@pytest.mark.parametrize("name", ["id", "runId", "exec-id"])
def test_approve_by_any_name(acme, orunbase, name):
    protect(acme, approvals=1)
    run = deploy(pipeline(acme), {"api.staging.ship": [], SHIP: []}, runId=run_id_for("Day-1"))
    names = {"id": deployment_of(acme, run)["id"], "runId": run.id.lower(), "exec-id": "Day-1"}
    orunbase("deployment", "approve", *BAKERY, names[name], "--comment", "Looks fine")
    assert outcome(run) == "granted"
    assert [each["comment"] for each in deployment_of(acme, run)["approvals"]] == ["Looks fine"]


def test_the_command_line_counts_as_one_approver(acme, orunbase):
    protect(acme, approvals=2)
    run = deploy(pipeline(acme))
    for _ in range(2):
        assert "awaiting_approval (1 of 2)" in orunbase("deployment", "approve", *BAKERY, run.id).out
    assert outcome(run) == "awaiting_approval"
    Approver(acme).approve(run)
    assert outcome(run) == "granted"


def test_reject_takes_exactly_one_deployment_of_this_project(acme, rival, orunbase):
    for environment in ("staging", "production"):
        protect(acme, environment, approvals=1)
    run = deploy(pipeline(acme), {"api.staging.ship": [], SHIP: []})
    for arguments, message in [
        ((*BAKERY, run.id), "names several deployments. Give --env"),
        ((*BAKERY, "typo"), "has no deployment 'typo'"),
        (("rival", "bakery", deployment_of(acme, run)["id"]), "has no deployment"),
        ((*BAKERY, run.id, "--env=production", f"--comment={'x' * 1001}"), "--comment: Must be at most"),
    ]:
        with pytest.raises(CommandError, match=message):
            orunbase("deployment", "reject", *arguments)
    orunbase("deployment", "reject", *BAKERY, run.id, "--env", "Production", "--comment", "Not today")
    assert run.jobs()[SHIP]["errorText"] == "Command line rejected the deployment to production: Not today"
    assert deployment_of(acme, run, "staging")["status"] == "awaiting_approval"
