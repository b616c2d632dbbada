"""The OpenAPI document's operations, as the reference lists and finds them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import orjson

from orunbase.api.shapes import JSON, Schema
from orunbase.core import search

# What people also call the things that the routes name.
_ALSO_CALLED = {
    "organization": "workspace org tenant",
    "tfstate": "terraform opentofu",
    "api-keys": "token",
    "members": "user person people",
    "/v1/state": "agent-coord claim heartbeat",
    "DELETE": "remove",
    "POST": "add",
}
_FILLERS = {"a", "an", "the", "of", "to", "for", "in", "how", "do", "i", "my"}


class Field(NamedTuple):
    name: str
    kind: str
    is_required: bool
    about: str


@cache
def _document() -> Any:
    from orunbase.server import openapi  # here, so that a worker that is never asked does not load it

    return orjson.loads(openapi.as_json())


def remark() -> str:
    """What the document cannot say in its routes."""
    return str(_document()["info"]["description"])


def _forms(schema: Schema) -> Iterator[Schema]:
    """The plain schemas behind its references and choices."""
    if "$ref" in schema:
        yield from _forms(_document()["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
    elif choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        yield from (form for each in choices for form in _forms(each))
    else:
        yield schema


def _kind(schema: Schema) -> str:
    kinds: list[str] = []
    for form in _forms(schema):
        if "const" in form or "enum" in form:
            kinds += (orjson.dumps(value).decode() for value in form.get("enum") or [form["const"]])
        elif "items" in form:
            kinds.append(f"list of {_kind(form['items'])}")
        else:
            named = form.get("format") or form.get("type", "anything")
            kinds += [named] if isinstance(named, str) else named
    return " | ".join(dict.fromkeys(kinds))


def _fields(schema: Schema, path: str = "") -> Iterator[Field]:
    """Every member at any depth, with a name such as data.runs[].runId."""
    for form in _forms(schema):
        yield from _fields(form["items"], f"{path}[]") if "items" in form else ()
        for name, member in form.get("properties", {}).items():
            whole = f"{path}.{name}" if path else name
            yield Field(whole, _kind(member), name in form.get("required", ()), member.get("description", ""))
            yield from _fields(member, whole)


def fields_of(content: dict[str, Any]) -> list[Field]:
    """A member that several forms of the body have is listed once, with all that it may hold."""
    found: dict[str, Field] = {}
    for field in _fields(content.get(JSON, {}).get("schema", {})):
        kinds = f"{found.get(field.name, field).kind} | {field.kind}".split(" | ")
        found[field.name] = field._replace(kind=" | ".join(dict.fromkeys(kinds)))
    return list(found.values())


@dataclass
class Route:
    method: str
    path: str
    operation: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.operation["operationId"])

    @property
    def summary(self) -> str:
        return str(self.operation["summary"])

    @property
    def tag(self) -> str:
        return str(self.operation["tags"][0])

    @property
    def body(self) -> dict[str, Any]:
        """By content type."""
        return dict(self.operation.get("requestBody", {}).get("content", {}))

    @property
    def replies(self) -> dict[str, dict[str, Any]]:
        """The content of each status that is the route's own, and not the refusal that all share."""
        return {
            status: each.get("content", {}) for status, each in self.operation["responses"].items() if status.isdigit()
        }

    def parameters(self, place: str) -> list[Field]:
        return [
            Field(each["name"], _kind(each["schema"]), each.get("required", False), each.get("description", ""))
            for each in self.operation.get("parameters", ())
            if each["in"] == place
        ]

    @cached_property
    def headline(self) -> str:
        """The words that name it."""
        below = re.sub(r"^/v1/organizations/\{org\}(/projects/\{project\})?(?=/)", "", self.path)
        others = (words for name, words in _ALSO_CALLED.items() if name in f"{self.method} {below}")
        return " ".join([self.method, self.summary, self.tag, self.name, below, *others]).lower()

    @cached_property
    def whole_text(self) -> str:
        fields = [field for content in (self.body, *self.replies.values()) for field in fields_of(content)]
        fields += (field for place in ("query", "header") for field in self.parameters(place))
        words = (f"{field.name} {field.kind} {field.about}" for field in fields)
        return " ".join([self.headline, self.path, self.operation.get("description", ""), *words]).lower()

    def serves(self, address: str) -> bool:
        """Whether a path with real names in it, as a log has it, is this route's."""
        pattern = re.sub(
            r"\\{\w+\\}", lambda name: ".+" if re.search("_name|_path", name[0]) else "[^/]+", re.escape(self.path)
        )
        return bool(re.search(f"{pattern}$", address.partition("?")[0]))


@cache
def by_name() -> dict[str, Route]:
    """In the order of their tags."""
    paths, tags = _document()["paths"], [tag["name"] for tag in _document()["tags"]]
    routes = [Route(method.upper(), path, each) for path, methods in paths.items() for method, each in methods.items()]
    return {route.name: route for route in sorted(routes, key=lambda route: tags.index(route.tag))}


def matching(text: str) -> tuple[list[Route], list[Route]]:
    """Those that have each word in their name, and those that have some only in their fields."""
    words = [word for word in text.split()[: search.MAX_WORDS] if word.lower() not in _FILLERS]

    def has_all(route: Route, known: str) -> bool:
        return all(
            re.sub("(?<=...)(ies|s)$", "", word.lower().strip(".,?")) in known or route.serves(word) for word in words
        )

    named = [route for route in by_name().values() if has_all(route, route.headline)]
    names = {route.name for route in named}
    return named, [
        route for route in by_name().values() if route.name not in names and has_all(route, route.whole_text)
    ]
