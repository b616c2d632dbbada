"""The page that says how to connect each client."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from links.models import TrustRule
from links.oidc import trust
from orunbase.accounts.models import Organization, Project, Token
from orunbase.ui import cells
from orunbase.ui.admins import PANEL_ROWS, table_of
from orunbase.ui.sections import Code, Drawn, Section
from orunbase.ui.site import render
from orunbase.ui.visitor import Visitor
from orunbase.workspaces import connecting
from state.runs.models import Run

READ = "state.run.read"
_NOTES = {
    "orun": "In a repository with an intent.yaml. On a runner, set ORUN_TOKEN to an API key and skip the login.",
    "ci": "In a job of GitHub Actions, once the repository is linked. GitLab, Buildkite and others need a trust rule.",
    "terraform": 'With backend "http" {} in the configuration. The address ends in COMPONENT/ENVIRONMENT.',
    "records": "The key needs record scopes. The preset for agents gives them.",
    "demo": "On the server's machine. It runs a small plan, with no orun.",
}


def usual_project(request: HttpRequest) -> Project | None:
    """The one that the page names, or else the last that had a run, or else the newest."""
    visitor = Visitor.of(request)
    projects = visitor.projects(READ)
    worked_in = visitor.narrow(Run.objects.order_by("-created_at", "-id"), READ).values_list("project_id", flat=True)
    asked, active = request.GET.get("project"), projects.filter(archived_at=None)
    project = (projects.filter(pk=asked) if asked else active.filter(pk=worked_in.first() or "")).first()
    return project or active.order_by("created_at").last()


def first_run(organization: Organization, project: Project | None) -> str:
    return f"{connecting.orun(organization, project)}\norun run --remote-state"


def github_job(organization: Organization) -> str:
    return f"""\
permissions:
  contents: read
  id-token: write
env:
  ORUN_BACKEND_URL: {settings.PUBLIC_URL}
  ORUN_WORKSPACE: "{organization.slug}"
steps:
  - uses: actions/checkout@v4
  # Install orun here.
  - run: orun run --remote-state"""


def sections(request: HttpRequest) -> list[Section]:
    visitor, project = Visitor.of(request), usual_project(request)
    if project is None:
        model = Project if visitor.organizations(READ).exists() else Organization
        return [
            table_of(request, model, f"First, {'a project' if model is Project else 'an organization'}", PANEL_ROWS)
        ]
    organization = project.organization
    may_mint = visitor.may("organization.api_key.create", organization, project)
    mint = [cells.button(cells.url_of(Token, "add", project=project.pk), "Create an API key")] * may_mint
    may_trust = visitor.may(trust.WRITE, organization, project)
    rule = [cells.button(cells.url_of(TrustRule, "add", project=project.pk), "Add a trust rule")] * may_trust
    choices = [each for each in visitor.projects(READ) if each == project or not each.archived_at]
    picker = [Drawn("", "console/project_picker.html", {"projects": choices, "chosen": project})] * (len(choices) > 1)
    return [
        *picker,
        Code(f"Connect orun to {project.full_name}", first_run(organization, project), note=_NOTES["orun"]),
        Code("Connect CI, with no stored key", github_job(organization), note=_NOTES["ci"], buttons=rule),
        Code(
            "Connect Terraform", connecting.terraform(project, "YOUR_API_KEY"), note=_NOTES["terraform"], buttons=mint
        ),
        Code("Connect agent-coord", connecting.agent_coord("YOUR_API_KEY"), note=_NOTES["records"], buttons=mint),
        Code("Or watch a demo", "orunbase demo", note=_NOTES["demo"]),
    ]


def respond(request: HttpRequest) -> HttpResponse:
    return render(request, "console/page.html", title="Connect", sections=sections(request))
