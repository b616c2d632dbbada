"""What a state holds, as the console shows it."""

import re
from typing import Any

from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest
from django.utils.html import format_html

from orunbase.accounts.access import Access
from orunbase.core import keyset, search
from orunbase.core.errors import ApiError
from orunbase.ui import cells
from orunbase.ui.sections import Drawn, Section, Table, notices
from state.tfstate import guard, indexing, inventories, surveying
from state.tfstate.models import Resource, State, Version
from state.tfstate.states import Address
from state.tfstate.surveying import Output, Summary

LISTED_RESOURCES = 50
LISTED_OUTPUTS = 12
FOLDED_FROM = 120  # characters of a value
ROOT = "root"  # every other module's name starts with "module."
UNMARKED = "It may hold a secret, but is not marked sensitive, so remote state gives it out."
_ORDER = ("sort_key", "id")
_MASK = cells.status("disabled", "sensitive")
_PROBLEMS = {
    surveying.UNREADABLE: "is not in Terraform's format 4, as when OpenTofu has encrypted it",
    surveying.TOO_LARGE: "holds too many values",
}


def matching(text: str) -> Q:
    """Each word is in the address. A shell makes people type a key's quotes with backslashes."""
    # A module may be named without its key, as a configuration names it.
    words = re.sub(r"(module\.[\w-]+)\.", r"\1 ", text.replace('\\"', '"')).split()[: search.MAX_WORDS]
    return Q(*(_holding(word.strip("'")) for word in words))


def _holding(word: str) -> Q:
    """LIKE is quicker, but ignores the case of ASCII only."""
    return Q(address__icontains=word) if word.isascii() else search.holds("address", word)


def _value(text: str | None) -> Any:
    if text is None:
        return _MASK
    return cells.folded([text], f"{text[:30]}…") if len(text) > FOLDED_FROM else cells.code(text)


def _output(output: Output) -> Any:
    if output.text is None and not output.is_marked:
        return cells.joined([cells.status("stale", "masked"), cells.subtle(UNMARKED)], " ")
    return _value(output.text)


class Holdings:
    def __init__(self, request: HttpRequest, state: State, current: Version, access: Access) -> None:
        self.request, self.state, self.current, self.access = request, state, current, access
        self.text, self.module = request.GET.get("q", "").strip(), request.GET.get("module", "")
        self.may_read = guard.may_read(access, Address.of(state))
        indexing.catch_up(state, current)
        self.inventory, self.summary, self.failure = inventories.of(state, "sealed_guide"), None, ""
        try:
            self.summary = inventories.summary_of(self.inventory) if self.inventory else None
        except ApiError as refusal:
            self.failure = refusal.message

    def facts(self) -> dict[str, Any]:
        if not (summary := self.summary) or summary.problem:
            return {}
        counts = {"data source": summary.data, "module": summary.module_count, "output": summary.output_count}
        others = ", ".join(cells.counted(count, noun).replace(" ", "\xa0") for noun, count in counts.items() if count)
        tainted = summary.tainted and cells.status("stale", f"{summary.tainted:,} tainted")
        managed = cells.joined([cells.counted(summary.managed, "resource"), tainted], " ")
        holds = {"Holds": cells.lines([managed, others and cells.subtle(others)])}
        tools = {"Terraform or OpenTofu": summary.terraform_version, "Providers": cells.lines(summary.providers)}
        return holds | (tools if self.may_read else {})

    def sections(self) -> list[Section]:
        number, summary, said = self.current.number, self.summary, []
        if self.failure:
            said.append(("bad", self.failure))
        elif not self.inventory or self.inventory.number < number:
            shown = f" These are those of version {self.inventory.number}." if self.inventory else ""
            said.append(("busy", f"The resources of version {number} have not been read yet.{shown}"))
        elif summary and summary.problem:
            said.append(("wary", f"Version {number} {_PROBLEMS[summary.problem]}, so its resources cannot be listed."))
        if not summary or summary.problem:
            return list(notices(said))
        box = Drawn("", "tfstate/search.html", {"text": self.text, "all_url": cells.url_of(self.state)})
        return [*notices(said), box, self._resources(summary), *self._outputs(summary)]

    def _url(self, **query: Any) -> str:
        kept = {name: value for name, value in ({"q": self.text, "module": self.module} | query).items() if value}
        return cells.url_of(self.state, **kept)

    def _page(self, rows: QuerySet[Resource]) -> keyset.Page[Resource]:
        cursor = self.request.GET.get("after")
        try:
            key = keyset.checked_key(rows, _ORDER, keyset.decoded(cursor)) if cursor else None
        except ValueError:
            raise Http404 from None
        return keyset.page(rows, _ORDER, key, LISTED_RESOURCES)

    def _resources(self, summary: Summary) -> Drawn:
        rows = self.state.addresses.filter(matching(self.text))
        found, has_more = self._page(rows.filter(module=self.module.removeprefix(ROOT)) if self.module else rows)
        groups: dict[str, list[Any]] = {}
        for each in found:
            groups.setdefault(each.module or ROOT, []).append(self._resource(each))
        pager = [cells.button(self._url(), "First")] * ("after" in self.request.GET)
        if has_more:
            pager.append(cells.button(self._url(after=keyset.encoded(keyset.key_of(found[-1], _ORDER))), "Next"))
        counts = {"": summary.managed + summary.data} | {name or ROOT: count for name, count in summary.modules.items()}
        values = {
            "modules": [(name, count, self._url(module=name, q="")) for name, count in counts.items()],
            "has_modules": bool(summary.module_count),
            "unlisted": summary.module_count - len(summary.modules.keys() - {""}),
            "chosen": self.module,
            "groups": groups.items(),
            "pager": pager,
            "empty": "No resource matches." if self.text or self.module else "It manages nothing.",
        }
        note = "Your role may not see attributes here." * (not self.may_read)
        return Drawn("Resources", "tfstate/resources.html", values, note=note)

    def _resource(self, resource: Resource) -> Any:
        local = resource.address.removeprefix(f"{resource.module}.")
        kind, dot, name = local.removeprefix("data.").partition(".")
        shown = format_html("<code>{}{}<b>{}</b></code>", "data." * local.startswith("data.") + kind, dot, name)
        if self.may_read:
            shown = cells.anchor(cells.url_of(self.state, "resource", address=resource.address), shown)
        is_data = local.startswith("data.") and cells.subtle("data source")
        return cells.joined([shown, is_data, resource.is_tainted and cells.status("stale", "tainted")], " ")

    def _outputs(self, summary: Summary) -> list[Table]:
        """By name alone, so that a search tells nothing of a value."""
        words = self.text.casefold().split()
        found = [each for each in summary.outputs if all(word in each.name.casefold() for word in words)]
        if not found:
            return []
        shown = found if "outputs" in self.request.GET else found[:LISTED_OUTPUTS]
        buttons = [cells.button(self._url(outputs="all"), f"All {len(found):,}")] * (len(shown) < len(found))
        notes = [f"The first {len(summary.outputs):,} by name."] * (summary.output_count > len(summary.outputs))
        if guard.protection_lets_read(self.access, Address.of(self.state)):
            rows = [[cells.code(each.name), _output(each)] for each in shown]
        else:
            rows = [[cells.code(each.name), cells.subtle("withheld")] for each in shown]
            notes.append(f"{self.state.environment} is protected, so only its own jobs and admins see the values.")
        return [Table("Outputs", ["Name", "Value"], rows, note=" ".join(notes), buttons=buttons)]


def of_resource(access: Access, state: State, address: str) -> list[Section]:
    if (inventory := inventories.of(state, "sealed_summary")) is None:
        raise Http404
    try:
        opened = inventories.open_resource(access, inventory, address)
    except inventories.NotShown as reason:
        return list(notices([("wary", str(reason))]))
    values = [[cells.code(path), _value(text)] for path, text in opened.values]
    note = f"In version {inventory.number}. What is marked sensitive, repeats it, or is named like a secret is masked."
    note += f" These are the first {len(values):,}." * opened.has_more
    needs = [[cells.anchor(cells.url_of(state, q=each), cells.code(each))] for each in opened.dependencies]
    return [
        Table("Attributes", ["Name", "Value"], values, "It has none.", note=note),
        *[Table("Depends on", ["Resource"], needs)] * bool(needs),
    ]
