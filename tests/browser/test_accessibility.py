"""Every page suits a phone, both themes, a keyboard and a screen reader."""

from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from django.db import connections
from django.urls import resolve

from orunbase.accounts import invitations, projects
from orunbase.accounts.models import User
from orunbase.console.demo import history
from state.deployments.models import Deployment
from state.runs.models import Job, Run
from tests.browser import accessibility
from tests.console.helpers import Person, url_of
from tests.login.helpers import Attempt
from tests.runs.helpers import start_run
from tests.support.routes import seed_everything

pytestmark = pytest.mark.one_database

READ_OF_A_ROUTE = 25


def assert_no_faults(page, urls):
    found = [fault for url in urls for fault in accessibility.faults(page, url)]
    assert not found, "\n".join(found)


def apart(work, *args):
    """Beside Playwright's event loop, Django and `core.sql` would each take a connection of their own."""
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(work, *args).result()
        finally:
            thread.submit(connections.close_all)


def one_of_each_kind(person):
    """A page is of a new kind if its route is new, or if it uses a style that no page before it did."""
    queue, queued, read, styles, kinds = deque(["/admin/"]), set(), Counter(), set(), {}
    while queue:
        route = resolve(urlsplit(url := queue.popleft()).path).url_name
        read[route] += 1
        if read[route] > READ_OF_A_ROUTE or not (page := person.get(url)).elements:
            continue
        used = {route, *(name for _, each in page.elements for name in (each.get("class") or "").split())}
        if used - styles:
            kinds[url] = route
        styles |= used
        queue += [link for link in dict.fromkeys(page.links) if link not in queued]
        queued.update(page.links)
    return kinds


def test_a_handful_of_pages(page, live):
    apart(seed_everything, live)
    run, job = Run.objects.earliest("pk"), Job.objects.filter(log_bytes__gt=0).earliest("pk")
    waiting = Deployment.objects.filter(environment="production").latest("run_key")
    urls = ["/admin/", url_of(Run), url_of(run), url_of(job), url_of(waiting)]
    assert_no_faults(page, urls)
    page.context.clear_cookies()
    assert_no_faults(page, ["/admin/login/"])


def test_a_phone_cuts_off_no_column(page, live):
    start_run(live.state, {"a": []}, git={"ref": "refs/heads/main"}).finish("a", "failed")
    page.set_viewport_size(accessibility.PHONE)
    for url in ("/admin/", url_of(Run)):
        page.goto(url)
        ends = page.get_by_role("cell").evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().right)")
        assert max(ends) <= accessibility.PHONE["width"]


def test_a_long_graph_runs_down_the_page(page, live):
    start_run(live.state, {f"step{n}": [f"step{n - 1}"] * bool(n) for n in range(12)})
    page.goto(url_of(Run.objects.get()))
    page.locator(".ob-graph a").last.wait_for()
    assert page.locator(".ob-graph").evaluate("box => box.scrollWidth - box.clientWidth") == 0


@pytest.mark.slow
def test_one_page_of_every_kind(page, live):
    apart(seed_everything, live)
    apart(history.make, projects.create(live.access, name="demo"), 1)
    user = User.objects.exclude(last_login=None).get()
    user.is_operator = True
    user.save()
    kinds = apart(one_of_each_kind, Person(user))
    assert len(set(kinds.values())) > 80
    # A script draws a log, so no style in the page tells a full one from an empty one.
    with_steps = Job.objects.filter(status="failed", run__project__slug="demo", log_chunks__gt=1).latest("pk")
    assert_no_faults(page, [*kinds, url_of(with_steps)])


@pytest.mark.slow
def test_the_pages_that_no_link_leads_to(page, live, server):
    apart(seed_everything, live)
    assert_no_faults(
        page, ["/api", "/admin/search/?q=acme", *(Attempt(server.api(), flow).url for flow in ("browser", "device"))]
    )
    page.context.clear_cookies()
    code = invitations.create(live.access, "newcomer@example.com", "viewer")
    assert_no_faults(page, ["/admin/login/", f"/join?code={code}"])


@pytest.mark.parametrize(
    ("markup", "fault"),
    [
        ("<p style='color: #ccc'>Faint</p>", "color-contrast"),
        ("<p style='width: 400px'>Wide</p>", "It scrolls sideways"),
        ("<input aria-label='Ref' placeholder='Branch or tag' size='4'>", "The placeholder is clipped"),
        ("<button tabindex='-1'>Skipped</button>", "The keyboard cannot reach <button"),
        ("<p style='cursor: pointer'>For a mouse</p>", "The keyboard cannot reach <p"),
        ("<button style='outline: none'>No ring</button>", "The focus does not show"),
        ("<button style='position: fixed; top: -5rem'>Out of sight</button>", "The focus does not show"),
    ],
)
@pytest.mark.slow
def test_each_check_finds_its_fault(chromium, markup, fault):
    with chromium.new_context(viewport=accessibility.PHONE) as context:
        page = context.new_page()
        page.set_content(
            f"<!DOCTYPE html><html lang='en'><title>A page</title><a href='#'>A link</a><div>{markup}</div>"
        )
        [found] = accessibility.faults_here(page)
    assert found.startswith(fault)
