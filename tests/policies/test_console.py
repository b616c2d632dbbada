import pytest

from orunbase.accounts.models import AuditEntry
from orunbase.accounts.retention import RUNS, set_days
from state.policies.models import Decision, Policy
from state.runs import retention
from state.runs.models import Run
from tests.accounts.helpers import holder, restrict
from tests.console.helpers import Person, url_of
from tests.policies.helpers import EXAMPLE, base, evaluate, job_of, outcome, person, push, put, rule, stock, workflow
from tests.runs.helpers import bare
from tests.runs.test_retention import age
from tests.secrets.helpers import audited
from tests.support.http import error

pytestmark = pytest.mark.slow_on_postgres


@pytest.fixture
def admin(acme):
    return Person(acme.member("admin"))


def in_force():
    return Policy.objects.in_force().get()


def test_a_document_is_listed_read_and_deleted(acme, admin):
    stock(acme)
    push(acme, rule("old", "deny"))
    stale = admin.get(url_of(in_force(), "delete"))
    push(acme, *EXAMPLE, rule("<b>", "deny", "qa", "*", 'trigger.actor == "<i>"', subjects=["workflow"]))
    assert admin.get(url_of(Policy)).text.count("guard stack") == 1
    page = admin.get(url_of(in_force()))
    assert 'tags ✓ allow production PAY_* anyone trigger.tag matches "v*"' in page.text
    assert '<b> ✕ deny qa any a CI workflow trigger.actor == "<i>"' in page.text
    assert "no longer in force" in admin.submit(stale).text
    assert Person(acme.member()).post(url_of(in_force(), "delete")).status == 403
    job = job_of(acme, person(acme))
    assert outcome(job, "DB") == ("deny", "laptops")
    assert "No policy, so roles alone decide" in admin.submit(admin.get(url_of(in_force(), "delete"))).text
    assert (outcome(job, "DB"), len(audited("policy.deleted"))) == (("allow", "rbac-only"), 1)
    assert push(acme, *EXAMPLE)["updated"]


def test_a_damaged_document_can_be_deleted(acme, admin):
    push(acme, *EXAMPLE)
    Policy.objects.update(document="{")
    assert "cannot be read" in admin.get(url_of(in_force())).text
    assert "guard is deleted" in admin.submit(admin.get(url_of(in_force(), "delete"))).text


def test_a_viewer_tries_a_request_on_the_facts_that_a_token_would_give(acme):
    push(acme, *EXAMPLE)
    viewer = Person(acme.member("viewer"))
    form = viewer.get(url_of(Policy, "try", project=acme.project.id))

    def tried(**typed):
        return viewer.submit(form, **{"key": "DB", "environment": " Production ", "ref": "main"} | typed)

    assert "would be served. The rule main of guard allows it." in tried(caller="workflow").text
    assert "would be refused. The rule laptops of guard denies it." in tried(caller="user").text
    page = tried(caller="workflow", event="pull_request_target")
    assert "governs the environment" in page.text
    assert 'Needs trigger.branch == "main" but that is absent' in page.text
    [again] = [link for link in page.links if "event=" in link]
    assert viewer.get(again).values["event"] == "pull_request_target"
    assert viewer.get(url_of(Decision), None).status == 403


def test_a_mistyped_try_is_not_reported_as_served(acme):
    push(acme, *EXAMPLE)
    viewer = Person(acme.member("viewer"))
    form = viewer.get(url_of(Policy, "try", project=acme.project.id))

    def tried(**typed):
        return viewer.submit(form, **{"key": "DB", "environment": "staging", "caller": "user"} | typed).text

    assert "Give the key alone" in tried(key="secret://SIGN_KEY")
    assert "starts with usr_" in tried(caller_id="ada@example.com")
    assert "starts with sa_" in tried(caller="service_principal", caller_id="usr_1")
    assert "There is no environment prodution" in tried(environment="prodution")
    assert "There is no environment" not in tried(environment="Production", caller_id="usr_1")


def test_a_refusal_for_want_of_an_allow_names_the_rule_for_that_key(acme):
    stock(acme)
    push(acme, *EXAMPLE)
    job = job_of(acme, workflow(acme, "refs/heads/fix"))
    assert "the rule 'main' of guard" in error(job.resolve("DB"), 403, "forbidden")["message"]


def test_a_past_decision_is_explained_by_the_rules_of_its_time(acme, admin):
    stock(acme)
    job = job_of(acme, workflow(acme, "refs/heads/fix"))
    job.values("DB"), job.resolve("UNSET")
    push(acme, *EXAMPLE)
    refusal = error(job.resolve("DB"), 403, "forbidden")
    push(acme, rule("any-ci", "allow", "production", "*", "trigger.declared"))
    job.values("DB")
    urls = [url_of(each) for each in Decision.objects.filter(action__in=Decision.ACTIONS).order_by("id")]
    before, unset, refused, served = (admin.get(url).text for url in urls)
    assert "No rule was in force" in before
    assert "no rung has the key" in unset
    assert "It was refused. The rule main of guard governs" in refused
    assert 'Needs trigger.branch == "main" but that is fix' in refused
    assert "Today it would be served. The rule any-ci" in refused
    assert "It was served. The rule any-ci of guard allows it." in served
    assert "changed since" not in served
    assert set(urls) <= set(admin.get(url_of(AuditEntry)).links)
    for handle in (refusal["details"]["decisionId"], refusal["requestId"]):
        assert set(urls) & set(admin.get(url_of(Decision, q=handle)).links) == {urls[2]}


def refuse_a_job(tenant):
    stock(tenant)
    push(tenant, *EXAMPLE)
    job = job_of(tenant, person(tenant))
    assert outcome(job, "DB") == ("deny", "laptops")
    return job, url_of(Decision.objects.get(action=Decision.REFUSED))


def test_a_decision_outlives_its_run_and_its_policy(acme, admin):
    job, decision = refuse_a_job(acme)
    bare(job.run.complete(job.job))
    age(job.run, 2)
    set_days(acme.access, RUNS, 1)
    while retention.remove_expired():
        pass
    admin.submit(admin.get(url_of(in_force(), "delete")))
    assert not Run.with_retired.exists()
    page = admin.get(decision).text
    assert "It was refused. The rule laptops of guard denies it." in page
    assert "Today it would be served." in page


def test_a_restricted_projects_policies_are_its_own_peoples(acme):
    _, decision = refuse_a_job(acme)
    stack = in_force()
    push(acme, rule("hush", "deny", "qa"), tier="intent", name="hidden")
    own = Policy.objects.get(tier="intent")
    outsider, insider = acme.member(), holder(acme, "admin")
    restrict(acme)

    api, browser = acme.connect(acme.access_token(outsider)), Person(outsider)
    for response in (api.get(base(acme)), put(acme, [], "intent", api=api), evaluate(acme, api=api)):
        error(response, 404, "not_found")
    for listing in (api.get(base(acme, "stack")).text, browser.get(url_of(Policy)).text):
        assert ("guard" in listing, "hidden" in listing) == (True, False)
    for url in (url_of(own), url_of(own, "delete"), url_of(Policy, "try", project=acme.project.id)):
        assert browser.get(url, None).status == 404, url
    typed = {"where": acme.project.id, "key": "DB", "environment": "qa", "rung": "project", "caller": "user"}
    assert "Select a valid choice" in browser.post(url_of(Policy, "try"), **typed).text

    api, browser = acme.connect(acme.access_token(insider)), Person(insider)
    assert "The rule hush of hidden denies it." in browser.post(url_of(Policy, "try"), **typed).text
    assert "The rule laptops of guard denies it." in browser.get(decision).text
    error(put(acme, [], api=api), 403, "forbidden")
    assert browser.post(url_of(stack, "delete")).status == 403
    browser.post(url_of(own, "delete"))
    assert in_force() == stack


GRANT = rule("grant", "allow", "production", "*", 'trigger.branch == "main"')
TRAPS = [
    ("Every key is refused in staging", rule("r", "deny", "staging", "X", subjects=["user"])),
    ("Every key is refused in dev", rule("r", "allow", "dev", subjects=["team:core"])),
    ("there are no teams here", rule("r", "deny", "*", "*", 'subject in team "core"')),
    ("so this allow never holds", rule("r", "allow", "*", "*", 'component.type == "helm"')),
    ("as if it did not ask", rule("r", "deny", "*", "X", 'component.domain == "shop"')),
    ("no request can meet", rule("r", "allow", "*", "*", 'trigger.branch == "main"', subjects=["user"])),
    ("no request can meet", rule("r", "allow", "*", "*", 'trigger.branch == "a"', 'trigger.tag == "b"')),
    ("no request can meet", rule("r", "allow", "production", "*", 'env matches "dev*"')),
    ("no request can meet", rule("r", "allow", "*", "*", 'platform == "service"', "trigger.declared")),
    ("no request can meet", rule("r", "deny", "*", "*", 'servesFrom == "account"')),
    ("never stops a person", rule("r", "deny", "*", "*", 'trigger.branch == "dev"')),
    ("is the bare name", rule("r", "allow", "*", "*", 'trigger.branch == "refs/heads/main"')),
    ("the client's word", rule("r", "allow", "*", "*", 'component.name == "orders"')),
    ("always overrules the allow grant", rule("r", "deny", "production")),
    ("No environment fits prodcution", rule("r", "allow", "prodcution")),
]


def test_the_traps_are_warned_of_and_a_sound_policy_is_not(acme, admin):
    def page(*rules, **options):
        push(acme, *rules, **options)
        return admin.get(url_of(Policy.objects.in_force().get(tier=options.get("tier", "stack"))))

    for warning, trap in TRAPS:
        assert warning in page(GRANT, trap).text, trap
    assert "restrict nothing" in page(rule("r", "allow", subjects=["workflow"])).text
    sound = page(*EXAMPLE, rule("r", "deny", "*", "*", 'trigger.actor == "kim"', subjects=["workflow"]))
    assert "ob-notices" not in sound.source
    assert "Warning" not in sound.text
    stock(acme)
    assert "can still fetch DB , PAY_KEY , set on" in admin.get(url_of(Policy)).text
    assert "No key is called db , though" in page(GRANT, rule("r", "deny", "production", "db")).text
    own = page(rule("r", "allow", "dev"), tier="intent").text
    assert "Every key is refused in dev" in own
    assert "neither grants nor narrows" in own
    assert "1 with a warning" in admin.get(url_of(Policy)).text
