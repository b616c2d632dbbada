from django.conf import settings
from django.http import FileResponse, HttpResponse, HttpResponseBase
from django.utils.module_loading import import_string
from rest_framework.request import Request

from orunbase.api import bodies, paging
from orunbase.api.fields import present
from orunbase.api.replies import envelope
from orunbase.api.shapes import (
    BYTES,
    NO_BODY,
    OCTETS,
    SAMPLE_DIGEST,
    Raw,
    Tag,
    described,
    enveloped,
    page_of,
    page_query,
)
from orunbase.api.tenant_views import StateView
from orunbase.api.views import endpoint
from orunbase.core import errors
from orunbase.core.text import DIGEST
from orunbase.core.units import MIB
from state.objects import formats, refs, store, uploads
from state.objects.filters import ObjectFilter
from state.objects.models import KINDS, StoredObject
from state.objects.serializers import DigestsSerializer, ObjectSerializer, RefSerializer, SwapSerializer
from state.objects.store import KIND_HEADER, READ, WRITE

OBJECTS = Tag("Objects and refs", position=20)
_KIND = {KIND_HEADER: Raw(type="string", enum=list(KINDS))}
_STORED, _REF = enveloped(object=ObjectSerializer, created=bool), enveloped(ref=RefSerializer)


def _stored_reply(stored: StoredObject, created: bool) -> HttpResponse:
    return envelope({"object": present(ObjectSerializer, stored), "created": created}, 201 if created else 200)


class Objects(StateView):
    tag = OBJECTS
    serving_runs = ("missing",)

    @described("Objects, newest first", page_of("objects", ObjectSerializer), query=page_query(ObjectFilter))
    @endpoint(READ)
    def list(self, request: Request) -> HttpResponse:
        found = paging.filtered(ObjectFilter, request.query_params, self.project.stored_objects.defer("content"))
        return paging.newest_first(request.query_params, found).reply("objects", ObjectSerializer)

    @described(
        "Which of these are not stored",
        enveloped(missing=[str]),
        body=DigestsSerializer,
        example={"digests": [SAMPLE_DIGEST]},
    )
    @endpoint(WRITE)
    def missing(self, request: Request) -> HttpResponse:
        digests = self.valid_body(DigestsSerializer)["digests"]
        return envelope({"missing": store.missing(self.access, self.project, digests)})


class DigestView(StateView):
    """Under /objects/<digest>."""

    def check_path(self) -> None:
        super().check_path()
        if not DIGEST.fullmatch(self.kwargs["digest"]):
            raise errors.not_found("A digest is sha256: and 64 lower-case hex digits.")

    def admit(self, size: int) -> None:
        import_string(settings.ADMIT_OBJECT)(self.project, size)

    def kind(self) -> str:
        return store.checked_kind(self.request.headers.get(KIND_HEADER, "").strip())


class OneObject(DigestView):
    tag = OBJECTS
    serving_runs = ("retrieve", "update")

    @described("An object's bytes", BYTES)
    @endpoint(READ)
    def retrieve(self, request: Request, digest: str) -> HttpResponseBase:
        stored, source = store.fetch(self.project.id, digest)
        headers = {KIND_HEADER: stored.kind, "Content-Length": str(stored.size), "X-Content-Type-Options": "nosniff"}
        if stored.size <= MIB:
            with source:
                return HttpResponse(source.read(), OCTETS, headers=headers)
        return FileResponse(source, content_type=OCTETS, headers=headers)

    @described("Store an object under its digest", _STORED, (200, 201), BYTES, headers=_KIND, required=(KIND_HEADER,))
    @endpoint(WRITE, max_body=uploads.PART_BYTES)
    def update(self, request: Request, digest: str) -> HttpResponse:
        kind, limit = self.kind(), min(self.endpoint.max_body, settings.MAX_OBJECT_BYTES)
        bodies.check_size(request._request, limit, partSize=uploads.PART_BYTES)
        self.admit(len(content := self.raw_body()))
        return _stored_reply(*store.put(self.access, self.project, digest, kind, content))


class Uploads(DigestView):
    tag = OBJECTS
    serving_runs = ("start", "put_part", "complete")

    @described("Start an upload in parts", enveloped(uploadId=str, partSize=int), (201,))
    @endpoint(WRITE)
    def start(self, request: Request, digest: str) -> HttpResponse:
        upload = uploads.start(self.access, self.project, digest)
        return envelope({"uploadId": upload.id, "partSize": uploads.PART_BYTES}, 201)

    @described("Store one part", enveloped(partNumber=int, etag=str), body=BYTES)
    @endpoint(WRITE, max_body=uploads.MAX_PART_BYTES)
    def put_part(self, request: Request, digest: str, upload_id: str, part_number: str) -> HttpResponse:
        upload, body = uploads.find(self.project, digest, upload_id), request._request
        number = paging.whole_number("partNumber", part_number, default=0, low=1, high=uploads.MAX_PARTS)
        bodies.check_size(body, self.endpoint.max_body, partSize=uploads.PART_BYTES)
        self.admit(uploads.size_with(upload, number, bodies.length(body)))
        etag = uploads.put_part(self.access, upload, number, body, bodies.length(body))
        return envelope({"partNumber": number, "etag": etag})

    @described("Join the parts into the object", _STORED, (200, 201), headers=_KIND, required=(KIND_HEADER,))
    @endpoint(WRITE)
    def complete(self, request: Request, digest: str, upload_id: str) -> HttpResponse:
        upload = uploads.find(self.project, digest, upload_id)
        return _stored_reply(*uploads.complete(self.access, upload, self.kind()))


class Refs(StateView):
    tag = OBJECTS
    unlimited = ("retrieve", "update")

    def check_path(self) -> None:
        if "ref_name" in self.kwargs and not formats.is_ref_name(self.kwargs["ref_name"]):
            raise errors.not_found("A ref's name is up to 512 of A-Z, a-z, 0-9, ., _ and -, in segments joined by /.")

    @described("Refs, by name", enveloped(refs=[RefSerializer]), query={"prefix": str})
    @endpoint(READ)
    def list(self, request: Request) -> HttpResponse:
        found = refs.below(self.project, request.query_params.get("prefix", ""))
        return envelope({"refs": [present(RefSerializer, ref) for ref in found]})

    @described("One ref", _REF)
    @endpoint(READ)
    def retrieve(self, request: Request, ref_name: str) -> HttpResponse:
        ref = self.project.refs.filter(name=ref_name).first()
        if ref is None:
            raise errors.not_found("This project has no such ref.")
        return envelope({"ref": present(RefSerializer, ref)})

    @described(
        "Move a ref, if it is where it is expected",
        _REF,
        body=SwapSerializer,
        example={"target": SAMPLE_DIGEST, "expectedTarget": None},
    )
    @endpoint(WRITE)
    def update(self, request: Request, ref_name: str) -> HttpResponse:
        body = self.valid_body(SwapSerializer)
        ref = refs.swap(self.access, self.project, ref_name, target=body["target"], expected=body["expectedTarget"])
        return envelope({"ref": present(RefSerializer, ref)})

    @described("Delete a ref", NO_BODY, (204,))
    @endpoint(WRITE)
    def destroy(self, request: Request, ref_name: str) -> HttpResponse:
        refs.delete(self.access, self.project, ref_name)
        return HttpResponse(status=204)
