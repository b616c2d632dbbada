"""What each kind of job prints, step by step."""

from typing import NamedTuple

from orunbase.console.demo.pipeline import DIM, GREEN, PLAIN, RED

_OK, _ERROR = f"{GREEN}✓{PLAIN}", f"{RED}Error:{PLAIN}"
_TEST_SECONDS = {"orders": 130, "shopfront": 85, "recipes": 40, "mailer": 25}
_TESTS = [
    f"{verb} {thing}"
    for thing in ("an order", "a basket", "a refund", "a receipt", "a pickup slot", "a gift card")
    for verb in ("creates", "lists", "changes", "validates", "cancels")
]
_RESOURCE = {"network": "module.vpc.aws_subnet.private[0]", "database": "module.postgres.aws_db_instance.primary"}


class Step(NamedTuple):
    name: str
    seconds: float
    output: str


def of(job_id: str, commit: str, *, fails: bool) -> list[Step]:
    """If the job fails, its last step does."""
    component, environment, kind = job_id.split(".")
    image, resource = f"registry.example.com/shop/{component}:{commit[:7]}", _RESOURCE.get(component)
    install = Step("install", 14, f"{DIM}Restored the package cache{PLAIN}\nadded 412 packages, and audited 413")
    init = Step("init", 9, f'Initializing the backend...\n{GREEN}Successfully configured the backend "http"!{PLAIN}')
    match kind:
        case "build":
            layers = "\n".join(f"#{layer} building layer {layer} of 8 {DIM}done{PLAIN}" for layer in range(1, 9))
            return [install, Step("image", 70, layers), Step("push", 12, f"{_OK} Pushed {image}")]
        case "test":
            tests = Step("test", _TEST_SECONDS[component], _test_report(component, fails=fails))
            return [install, Step("lint", 8, f"{_OK} No problems in 148 files"), tests]
        case "plan":
            changes = f"  # {resource} will be updated in-place\n\nPlan: 0 to add, 1 to change, 0 to destroy."
            return [init, Step("plan", 22, changes)]
        case "apply":
            done = f"{GREEN}Apply complete! Resources: 0 added, 1 changed, 0 destroyed.{PLAIN}"
            ending = f"{_ERROR} updating {resource}: another change is still in progress" if fails else done
            return [init, Step("apply", 55, f"{resource}: Modifying...\n{ending}")]
    rollout = "\n".join(f"{ready} of 3 replicas of {component} are updated" for ready in (1, 2, 3))
    probe = f"GET https://{component}.{environment}.example.com/health"
    health = f"{probe} 503\n" * 5 + f"{_ERROR} {component} is not healthy: connection to the queue refused"
    return [
        Step("rollout", 40, f"Deploying {image} to {environment}\n{rollout}"),
        Step("health-check", 45, health) if fails else Step("health-check", 10, f"{probe} 200\n{_OK} Healthy"),
    ]


def _test_report(component: str, *, fails: bool) -> str:
    passed = "\n".join(f"  {_OK} {name} {DIM}({len(name) * 7} ms){PLAIN}" for name in _TESTS)
    if not fails:
        return f"{passed}\n\n{GREEN}{len(_TESTS)} passed{PLAIN}"
    cause = "timed out after 5000 ms" if component == "orders" else "expected 12.50, and got 12.49"
    failure = f"  {RED}✕ totals a basket with a discount{PLAIN}\n\n    {_ERROR} {cause}"
    place = f"      at {component}/test/basket.test.ts:48:21"
    return f"{passed}\n{failure}\n{place}\n\n{RED}1 failed{PLAIN}, {len(_TESTS)} passed"
