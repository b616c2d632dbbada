"""Links to a repository's pages at its provider. A commit or a ref may be any text that a client chose."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from django.conf import settings
from django.utils.html import format_html

from links import remotes
from links.models import IssuerKind, Link

# What CI proved about itself, as a run or a deployment keeps it.
Proved = Mapping[str, str]

_COMMIT = re.compile("[0-9a-fA-F]{7,64}")
_PULL_REQUEST = re.compile("refs/(?:pull|merge-requests)/([0-9]{1,10})/(?:merge|head)")
_NAMED_REF = re.compile("refs/(?:heads|tags)/(.+)")


class Provider(NamedTuple):
    name: str
    commit_path: str
    comparison_path: str
    ref_path: str
    pull_request_path: str
    pipeline_path: str = ""


_PROVIDERS = {
    "github": Provider("GitHub", "commit/{}", "compare/{old}...{new}", "tree/{}", "pull/{}", "actions/runs/{}"),
    "gitlab": Provider(
        "GitLab", "-/commit/{}", "-/compare/{old}...{new}", "-/tree/{}", "-/merge_requests/{}", "-/pipelines/{}"
    ),
}
# A Bitbucket on a team's own host is another product, with other addresses.
_BITBUCKET = Provider("Bitbucket", "commits/{}", "branches/compare/{new}%0D{old}#diff", "src/{}", "pull-requests/{}")


def outside(url: str, text: Any, style: str = "") -> Any:
    markup = (
        '<a class="{}" href="{}" target="_blank" rel="noopener noreferrer">{}<span aria-hidden="true">\xa0↗</span></a>'
    )
    return format_html(markup, style, url, text) if url else text


def pull_request_of(ref: str) -> str:
    """Its number, if the ref is a pull request's."""
    return found[1] if (found := _PULL_REQUEST.fullmatch(ref)) else ""


class Repository:
    """The one that is linked to a project, unless CI proved its own. Each address is empty where it cannot be told."""

    def __init__(self, project_id: str) -> None:
        self._project_id = project_id

    @classmethod
    def of_projects(cls, project_ids: Collection[str]) -> dict[str, "Repository"]:
        """In one query, for a list."""
        links = {link.project_id: link for link in Link.objects.active().filter(project__in=project_ids)}
        found = {project_id: cls(project_id) for project_id in project_ids}
        for project_id, repository in found.items():
            repository.link = links.get(project_id)
        return found

    @cached_property
    def link(self) -> Link | None:
        return Link.objects.active().filter(project=self._project_id).first()

    @property
    def remote(self) -> str:
        return self.link.remote_url if self.link else ""

    @property
    def provider(self) -> Provider | None:
        host = remotes.host_of(self.remote)
        names = [*re.split("[.-]", host), self.link.provider if self.link else ""]
        named = next((_PROVIDERS[name] for name in names if name in _PROVIDERS), None)
        return _BITBUCKET if host == "bitbucket.org" else named

    def commit_url(self, commit: str, ci: Proved | None = None) -> str:
        return self._url(ci, "commit_path", commit) if _COMMIT.fullmatch(commit) else ""

    def comparison_url(self, old: str, new: str) -> str:
        is_pair = _COMMIT.fullmatch(old) and _COMMIT.fullmatch(new) and old != new
        return self._url(None, "comparison_path", old=old, new=new) if is_pair else ""

    def ref_url(self, ref: str, ci: Proved | None = None) -> str:
        if number := pull_request_of(ref):
            return self._url(ci, "pull_request_path", number)
        # Git allows no such name, and a browser would follow it out of the repository.
        named = ".." not in ref and _NAMED_REF.fullmatch(ref)
        return self._url(ci, "ref_path", quote(named[1])) if named else ""

    def pipeline_url(self, ci: Proved | None) -> str:
        is_known = ci and ci["repository"] and ci["run_id"].isdecimal()
        return self._url(ci, "pipeline_path", ci["run_id"]) if ci and is_known else ""

    def _url(self, ci: Proved | None, page: str, *values: str, **named: str) -> str:
        home, provider = self._home(ci) if ci and ci["repository"] else (f"https://{self.remote}", self.provider)
        return f"{home}/{getattr(provider, page).format(*values, **named)}" if provider else ""

    def _home(self, ci: Proved) -> tuple[str, Provider | None]:
        path = quote(ci["repository"])
        if ci.get("kind") == IssuerKind.GITLAB:
            return f"{ci['issuer']}/{path}", _PROVIDERS["gitlab"]
        host = remotes.host_of(self.remote) if ci.get("issuer") else settings.OIDC_REPO_HOST
        return f"https://{host}/{path}", _PROVIDERS["github"] if host else None
