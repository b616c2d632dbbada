"""The page behind the search box. Each admin offers its own hits."""

from django.http import HttpRequest, HttpResponse

from orunbase.core import search
from orunbase.ui import cells, menu
from orunbase.ui.sections import Section, Table
from orunbase.ui.site import render

EXAMPLES = {
    "A run": "The start of its id, its `--exec-id`, or its branch or tag",
    "A commit": "Its first four characters or more, or its address at the provider",
    "A component or a catalog entity": "A part of its name, such as `orders`",
    "A Terraform resource": "A part of its address, such as `aws_s3_bucket.assets`",
    "A secret": "A part of its key. Values are never searched",
    "A person": "A part of their name or email, if you may list the members",
    "A project or a page": "A part of its name, such as `API keys`",
}


def _pages(request: HttpRequest, text: str) -> Table:
    rows = [
        [cells.anchor(cells.url_of(each.model, page), label), each.tab.entry.label]
        for each in menu.visible_admins(request)
        for page, label in each.tab_pages().items()
        if all(word in f"{each.tab.entry.label} {label}".lower() for word in text.lower().split())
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
    title = f"{'Results' if hits else 'Nothing found'} for “{cells.clipped(text, 60)}”" if text else "Search"
    return render(request, "console/page.html", title=title, sections=hits or [advice], sought=text)
