"""The page behind the search box. Each admin offers its own hits."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from orunbase.core import search
from orunbase.ui import cells, menu
from orunbase.ui.lists import SEARCHED_AT_ONCE
from orunbase.ui.sections import Section, Table
from orunbase.ui.site import render
from orunbase.ui.visitor import Visitor
from state.runs.models import Run

EXAMPLES = {
    "A run": "The start of its id, its `--exec-id`, its branch or tag, or a pull request such as `#12`",
    "A job": "A part of its id, such as `orders.dev.test`, if one of the newest runs has it",
    "A commit": "Its first four characters or more, or its address at the provider",
    "A component or a catalog entity": "A part of its name, such as `orders`",
    "A Terraform resource": "A part of its address, such as `aws_s3_bucket.assets`",
    "A secret": "A part of its key. Values are never searched",
    "A person": "A name or a CI login finds their runs. Admins also find members, by name or email",
    "An agent": "A part of its id",
    "A project or a page": "A part of its name, such as `API keys`",
}
_OTHER_PAGES = {
    "Connect": "admin:connect",
    "API reference": "api-reference",
    "Second factors": "mfa_index",
    "My mail": "mail-choices",
}


def _pages(request: HttpRequest, text: str) -> Table:
    pages = [
        (label, each.tab.entry.label, cells.url_of(each.model, page))
        for each in menu.visible_admins(request)
        for page, label in each.tab_pages().items()
    ]
    pages += [(label, "", reverse(name)) for label, name in _OTHER_PAGES.items()]
    rows = [
        [cells.anchor(url, label), under]
        for label, under, url in pages
        if all(word in f"{under} {label}".lower() for word in search.words_of(text.lower()))
    ]
    return Table("Pages", ["Page", "Under"], rows)


def _hits(request: HttpRequest, text: str) -> list[Section]:
    tables = [table for each in menu.visible_admins(request) for table in each.search_hits(request, text)]
    return [table for table in (*tables, _pages(request, text)) if table.rows]


def respond(request: HttpRequest) -> HttpResponse:
    text = request.GET.get("q", "").strip()[: search.MAX_LETTERS]
    # With no word in it, a list's search would match every row.
    hits = _hits(request, text) if search.words_of(text) else []
    advice = Table("What you can find", ["To find", "Type"], [[a, cells.prose(b)] for a, b in EXAMPLES.items()])
    if text and not hits and Visitor.of(request).may_anywhere("state.run.read"):
        everything = cells.anchor(cells.url_of(Run, q=text, all=""), "Search all runs")
        advice.note = cells.joined(
            [f"A part of a name is looked for in the newest {SEARCHED_AT_ONCE:,} runs.", everything], " "
        )
    title = f"{'Results' if hits else 'Nothing found'} for “{cells.clipped(text, 60)}”" if text else "Search"
    return render(request, "console/page.html", title=title, sections=hits or [advice], sought=text)
