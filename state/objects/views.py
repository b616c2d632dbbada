from django.conf import settings
from django.http import FileResponse, HttpResponse, HttpResponseBase
from rest_framework.request import Request

from orunbase.accounts.viewsets import StateView
from orunbase.core import bodies, errors, paging
from orunbase.core.fields import DIGEST, present
from orunbase.core.replies import envelope
from orunbase.core.views import endpoint
from state.objects import formats, refs, store, uploads
from state.objects.filters import ObjectFilter
from state.objects.models import StoredObject
from state.objects.serializers import DigestsSerializer, ObjectSerializer, RefSerializer, SwapSerializer
from state.objects.store import KIND_HEADER, READ, WRITE

OCTETS = "application/octet-stream"


def _stored_reply(stored: StoredObject, created: bool) -> HttpResponse:
    return envelope({"object": present(ObjectSerializer, stored), "created": created}, 201 if created else 200)


class Objects(StateView):
    @endpoint(READ)
    def list(self, request: Request) -> HttpResponse:
        found = paging.filtered(ObjectFilter, request.query_params, self.project.stored_objects.defer("content"))
        return paging.newest_first(request.query_params, found).reply("objects", ObjectSerializer)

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

    def kind(self) -> str:
        return store.checked_kind(self.request.headers.get(KIND_HEADER, "").strip())


class OneObject(DigestView):
    @endpoint(READ)
    def retrieve(self, request: Request, digest: str) -> HttpResponseBase:
        stored = self.project.stored_objects.filter(digest=digest).first()
        if stored is None:
            raise errors.not_found("This project has no such object.")
        headers = {KIND_HEADER: stored.kind, "Content-Length": str(stored.size), "X-Content-Type-Options": "nosniff"}
        if stored.size <= bodies.MIB:
            with store.stream(stored) as source:
                return HttpResponse(source.read(), OCTETS, headers=headers)
        return FileResponse(store.stream(stored), content_type=OCTETS, headers=headers)

    @endpoint(WRITE, max_body=uploads.PART_BYTES)
    def update(self, request: Request, digest: str) -> HttpResponse:
        kind, limit = self.kind(), min(self.endpoint.max_body, settings.MAX_OBJECT_BYTES)
        bodies.check_size(request._request, limit, partSize=uploads.PART_BYTES)
        return _stored_reply(*store.put(self.access, self.project, digest, kind, self.raw_body()))


class Uploads(DigestView):
    @endpoint(WRITE)
    def start(self, request: Request, digest: str) -> HttpResponse:
        upload = uploads.start(self.access, self.project, digest)
        return envelope({"uploadId": upload.id, "partSize": uploads.PART_BYTES}, 201)

    @endpoint(WRITE, max_body=uploads.MAX_PART_BYTES)
    def put_part(self, request: Request, digest: str, upload_id: str, part_number: str) -> HttpResponse:
        upload, body = uploads.find(self.project, digest, upload_id), request._request
        number = paging.whole_number("partNumber", part_number, default=0, low=1, high=uploads.MAX_PARTS)
        bodies.check_size(body, self.endpoint.max_body, partSize=uploads.PART_BYTES)
        etag = uploads.put_part(self.access, upload, number, body, bodies.length(body))
        return envelope({"partNumber": number, "etag": etag})

    @endpoint(WRITE)
    def complete(self, request: Request, digest: str, upload_id: str) -> HttpResponse:
        upload = uploads.find(self.project, digest, upload_id)
        return _stored_reply(*uploads.complete(self.access, upload, self.kind()))


class Refs(StateView):
    def check_path(self) -> None:
        if "ref_name" in self.kwargs and not formats.is_ref_name(self.kwargs["ref_name"]):
            raise errors.not_found("A ref's name is up to 512 of A-Z, a-z, 0-9, ., _ and -, in segments joined by /.")

    @endpoint(READ)
    def list(self, request: Request) -> HttpResponse:
        found = refs.below(self.project, request.query_params.get("prefix", ""))
        return envelope({"refs": [present(RefSerializer, ref) for ref in found]})

    @endpoint(READ)
    def retrieve(self, request: Request, ref_name: str) -> HttpResponse:
        ref = self.project.refs.filter(name=ref_name).first()
        if ref is None:
            raise errors.not_found("This project has no such ref.")
        return envelope({"ref": present(RefSerializer, ref)})

    @endpoint(WRITE)
    def update(self, request: Request, ref_name: str) -> HttpResponse:
        body = self.valid_body(SwapSerializer)
        ref = refs.swap(self.access, self.project, ref_name, target=body["target"], expected=body["expectedTarget"])
        return envelope({"ref": present(RefSerializer, ref)})

    @endpoint(WRITE)
    def destroy(self, request: Request, ref_name: str) -> HttpResponse:
        refs.delete(self.access, self.project, ref_name)
        return HttpResponse(status=204)
