"""Every route in the URL table, and something real for each to be called on."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from urllib.parse import quote

from django.apps import apps
from django.urls import URLResolver, get_resolver

from orunbase.api.views import Endpoint

_SEGMENT = re.compile(r"<(?:\w+:)?(\w+)>")


@dataclass(frozen=True)
class Route:
    method: str
    template: str
    view: type
    endpoint: Endpoint | None

    def __str__(self):
        return f"{self.method} /{self.template}"

    @property
    def segments(self):
        return _SEGMENT.findall(self.template)

    def path(self, values):
        return "/" + _SEGMENT.sub(lambda segment: quote(str(values[segment[1]]), safe="/:"), self.template)


def api_routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        template = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from api_routes(entry.url_patterns, template)
        elif template.startswith("v1/"):
            view = entry.callback.cls
            for method, name in list(entry.callback.actions.items()):
                if method != "head":
                    yield Route(method.upper(), template, view, getattr(getattr(view, name), "endpoint", None))


def seed_everything(tenant):
    """Run each test folder's `seed`, and return a value for every named segment of a route."""
    values = {"org": tenant.organization.id, "project": tenant.project.id}
    for file in sorted(Path(__file__).parents[1].glob("*/seed.py")):
        values |= import_module(f"tests.{file.parent.name}.seed").seed(tenant) or {}
    # Or else the first read of a deployment would change what is stored.
    tenant.api.get(f"{tenant.org_path}/deployments")
    return values


def stored_models():
    """One for each table: a proxy only shows another model's rows again."""
    return [model for model in apps.get_models() if not model._meta.proxy]


def everything_stored(ignoring=("last_used_at", "last_seen_at", "reported_at", "review_at", "unsent")):
    """Every row of every table, to compare before and after."""
    stored = {}
    for model in stored_models():
        columns = [field.attname for field in model._meta.concrete_fields if field.name not in ignoring]
        rows = model._base_manager.values_list(*columns)
        stored[model._meta.label] = sorted(
            repr([bytes(cell) if isinstance(cell, memoryview) else cell for cell in row]) for row in rows
        )
    return stored
