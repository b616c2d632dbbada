"""The record protocol. Its replies are bare JSON, and an error is only a code."""

import re
from itertools import chain

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from rest_framework.request import Request

from orunbase.accounts import authentication, record_scopes
from orunbase.accounts.authentication import Caller
from orunbase.api import bodies, replies
from orunbase.api.pending import Pending
from orunbase.api.shapes import ANYTHING, Maybe, Tag, described, number
from orunbase.api.tenant_views import TokenView
from orunbase.api.views import ANY_TOKEN, endpoint
from orunbase.core import errors
from orunbase.core.errors import ApiError
from orunbase.core.jsontext import MAX_SAFE_INTEGER
from state.records import listing, queries, verbatim, writes

RECORDS = Tag("Records", position=30)
_WRITTEN = {"path": str, "version": int, "updated_by": str}
_ENTRY = {**_WRITTEN, "data": ANYTHING}
_DIGITS = re.compile(r"[0-9]+")


def _bad(code: str) -> ApiError:
    return ApiError(400, code, code)


def _number(text: str, highest: int) -> int | None:
    """None for anything but digits that stay within `highest`."""
    digits = text.lstrip("0") or "0"
    return int(digits) if _DIGITS.fullmatch(text) and len(digits) <= 16 and int(digits) <= highest else None


class RecordView(TokenView):
    tag = RECORDS
    refusal_shape = {"error": str}

    def check_request(self) -> None:
        self.caller = self.authenticate()
        if "record_path" in self.kwargs and not record_scopes.is_path(self.kwargs["record_path"]):
            raise _bad("invalid_path")
        self.check_method()

    def authenticate(self) -> Caller:
        secret = self.secret_of(self.request._request)
        try:
            return authentication.authenticate(secret)
        except ApiError as refusal:
            refusal.code = "unknown_token" if secret else "unauthorized"
            raise

    def refuse(self, refusal: ApiError) -> HttpResponse:
        code = "method_not_allowed" if refusal.status == 405 else refusal.code
        response = HttpResponse(f'{{"error":"{code}"}}', replies.JSON, refusal.status, headers=refusal.headers)
        replies.note_refusal(response, refusal)
        return response

    @property
    def organization_id(self) -> str:
        """A person's token has none, and no scopes either."""
        return self.caller.token.organization_id or ""


class WhoAmI(RecordView):
    @described("The token's name and scopes", {"machine": str, "read_prefixes": [str], "write_prefixes": [str]})
    @endpoint(ANY_TOKEN, urgent=True)
    def retrieve(self, request: Request) -> HttpResponse:
        caller = self.caller
        held = {"read_prefixes": caller.read_scopes, "write_prefixes": caller.write_scopes}
        return replies.bare({"machine": caller.actor.name, **held})


class Records(RecordView):
    @described(
        "The records below `prefix`",
        {"entries": [_ENTRY], "filtered": Maybe(True), "next_cursor": Maybe(str)},
        query={"prefix": str, "limit": number(1, listing.MAX_LIMIT), "cursor": str},
        required=("prefix",),
    )
    @endpoint(ANY_TOKEN, urgent=True)
    def list(self, request: Request) -> HttpResponseBase:
        query = request.query_params
        prefix, after = query.get("prefix", ""), query.get("cursor")
        if not record_scopes.is_prefix(prefix):
            raise _bad("invalid_prefix")
        reach = listing.reach(self.caller.read_scopes, prefix)
        if not reach.spans:
            raise errors.forbidden(f"No read scope of {self.caller.actor.name} overlaps {prefix}.")
        limit = _number(query.get("limit", ""), listing.MAX_LIMIT)
        if "limit" in query and not limit:
            raise _bad("invalid_limit")
        if after is not None and not (record_scopes.is_path(after) and after.startswith(f"{prefix}/")):
            raise _bad("invalid_cursor")
        pieces = listing.as_json(self.organization_id, reach, after=after or "", limit=limit)
        first = next(pieces)
        if len(first) < listing.PIECE_SIZE:
            return HttpResponse(first, replies.JSON)
        # An iterator lets go of the first piece once it is sent. A list would keep it to the end.
        return StreamingHttpResponse(chain(iter([first]), pieces), content_type=replies.JSON)


class OneRecord(RecordView):
    @described("One record", _ENTRY)
    @endpoint(ANY_TOKEN, urgent=True, batched=True)
    def retrieve(self, request: Request, record_path: str) -> HttpResponse:
        self._require(self.caller.read_scopes, record_path)
        entry = queries.read(self.organization_id, record_path)
        if entry is None:
            raise errors.not_found("There is no such record.")
        return HttpResponse(listing.entry_json(*entry), replies.JSON)

    @described(
        "Create a record (If-None-Match: *), or replace the version in If-Match",
        _WRITTEN,
        (200, 201),
        body={"data": ANYTHING},
        headers={"If-Match": number(0), "If-None-Match": "*"},
        example={"data": {"status": "working"}},
    )
    @endpoint(ANY_TOKEN, max_body=writes.MAX_ARCHIVE_BYTES + writes.ENVELOPE_BYTES, urgent=True, batched=True)
    def update(self, request: Request, record_path: str) -> Pending:
        self._require(self.caller.write_scopes, record_path)
        data, writer = self._data(record_path), self.caller.actor.name
        must_be_new = self._header("IF_NONE_MATCH")
        if must_be_new not in ("", "*"):
            raise _bad("invalid_if_none_match")
        if must_be_new:
            swap = writes.creating(self.organization_id, record_path, data, writer=writer)
        else:
            swap = writes.updating(self.organization_id, record_path, data, version=self._if_match(), writer=writer)

        def reply(version: int) -> HttpResponse:
            written = {"path": record_path, "version": version, "updated_by": writer}
            return replies.bare(written, 201 if must_be_new else 200)

        return Pending(self, swap, reply)

    @described(
        "Delete the version in If-Match",
        {"path": str, "deleted": True, "updated_by": str},
        headers={"If-Match": number(0)},
        required=("If-Match",),
    )
    @endpoint(ANY_TOKEN, urgent=True, batched=True)
    def destroy(self, request: Request, record_path: str) -> Pending:
        held, writer = self.caller.write_scopes, self.caller.actor.name
        self._require(held, record_path)
        if not writes.is_archived(record_path):
            self._require(held, f"{record_scopes.ARCHIVE}/{record_path}")
        if not _DIGITS.fullmatch(self._header("IF_MATCH")):
            raise _bad("precondition_required")
        swap = writes.deleting(self.organization_id, record_path, version=self._if_match(), writer=writer)
        return Pending(self, swap, lambda _: replies.bare({"path": record_path, "deleted": True, "updated_by": writer}))

    def _require(self, held: list[str], path: str) -> None:
        if not any(record_scopes.covers(scope, path) for scope in held):
            raise errors.forbidden(f"No scope of {self.caller.actor.name} allows that on {path}.")

    def _header(self, name: str) -> str:
        return str(self.request._request.META.get(f"HTTP_{name}", "").strip())

    def _if_match(self) -> int:
        text = self._header("IF_MATCH")
        version = _number(text, MAX_SAFE_INTEGER)
        if version is None:
            raise _bad("invalid_if_match" if text else "precondition_required")
        return version

    def _data(self, path: str) -> str:
        bodies.check_size(self.request._request, writes.max_bytes(path) + writes.ENVELOPE_BYTES)
        try:
            verbatim.parsed(text := self.raw_body().decode("utf-8-sig"))
        except ValueError:
            raise _bad("invalid_json") from None
        data = verbatim.members(text).get("data")
        if data is None:
            raise _bad("missing_data")
        return writes.checked_data(path, text[data])
