from typing import Any

from orunbase.server.openapi.shapes import (
    ANYTHING,
    BYTES,
    NO_BODY,
    AnyOf,
    Described,
    Maybe,
    Raw,
    enveloped,
    number,
    page,
    paging,
)
from state.gc.serializers import CollectSerializer, ReportSerializer, ResultSerializer
from state.gc.views import Garbage
from state.objects.filters import ObjectFilter
from state.objects.models import KINDS
from state.objects.serializers import DigestsSerializer, ObjectSerializer, RefSerializer, SwapSerializer
from state.objects.store import KIND_HEADER
from state.objects.views import Objects, OneObject, Refs, Uploads
from state.records import listing
from state.records.views import OneRecord, Records, WhoAmI
from state.tfstate.views import TerraformState
from state.usage import UsageSerializer, UsageView

_KIND = {KIND_HEADER: Raw(type="string", enum=list(KINDS))}
_STORED, _REF = enveloped(object=ObjectSerializer, created=bool), enveloped(ref=RefSerializer)
_WRITTEN = {"path": str, "version": int, "updated_by": str}
_ENTRY = {**_WRITTEN, "data": ANYTHING}
_HOLDERS_LOCK = {423: dict}

PLANES: dict[str, dict[Any, Described]] = {
    "Objects and refs": {
        OneObject.update: Described("Store an object under its digest", _STORED, (200, 201), BYTES, headers=_KIND),
        OneObject.retrieve: Described("An object's bytes", BYTES),
        Objects.list: Described("Objects, newest first", page("objects", ObjectSerializer), query=paging(ObjectFilter)),
        Objects.missing: Described("Which of these are not stored", enveloped(missing=[str]), body=DigestsSerializer),
        Uploads.start: Described("Start an upload in parts", enveloped(uploadId=str, partSize=int), (201,)),
        Uploads.put_part: Described("Store one part", enveloped(partNumber=int, etag=str), body=BYTES),
        Uploads.complete: Described("Join the parts into the object", _STORED, (200, 201), headers=_KIND),
        Refs.list: Described("Refs, by name", enveloped(refs=[RefSerializer]), query={"prefix": str}),
        Refs.retrieve: Described("One ref", _REF),
        Refs.update: Described("Move a ref, if it is where it is expected", _REF, body=SwapSerializer),
        Refs.destroy: Described("Delete a ref", NO_BODY, (204,)),
        Garbage.report: Described("Count what nothing reaches", enveloped(report=ReportSerializer)),
        Garbage.collect: Described("Collect it, or try to", enveloped(result=ResultSerializer), body=CollectSerializer),
        UsageView.retrieve: Described("What an organization stores", enveloped(usage=UsageSerializer)),
    },
    "Records": {
        WhoAmI.retrieve: Described(
            "The token's name and scopes", {"machine": str, "read_prefixes": [str], "write_prefixes": [str]}
        ),
        Records.list: Described(
            "The records below `prefix`, which is required",
            {"entries": [_ENTRY], "filtered": Maybe(True), "next_cursor": Maybe(str)},
            query={"prefix": str, "limit": number(1, listing.MAX_LIMIT), "cursor": str},
        ),
        OneRecord.retrieve: Described("One record", _ENTRY),
        OneRecord.update: Described(
            "Create a record (If-None-Match: *), or replace the version in If-Match",
            _WRITTEN,
            (200, 201),
            body={"data": ANYTHING},
            headers={"If-Match": number(0), "If-None-Match": "*"},
        ),
        OneRecord.destroy: Described(
            "Delete the version in If-Match",
            {"path": str, "deleted": True, "updated_by": str},
            headers={"If-Match": number(0)},
        ),
    },
    "Terraform": {
        TerraformState.retrieve: Described(
            "The state of COMPONENT/ENVIRONMENT, or 204 if there is none", dict, other_replies={204: NO_BODY}
        ),
        TerraformState.create: Described(
            "Write a state. 423 gives the lock that another holds",
            NO_BODY,
            body={"serial": Maybe(AnyOf(int, None)), "lineage": Maybe(str)},
            query={"ID": str},
            headers={"Content-MD5": str},
            other_replies=_HOLDERS_LOCK,
        ),
        TerraformState.destroy: Described(
            "Delete a state, and keep its versions", NO_BODY, query={"ID": str}, other_replies=_HOLDERS_LOCK
        ),
    },
}
