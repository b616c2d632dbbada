from django.urls import path

from state.objects.views import Objects, OneObject, Refs, Uploads

_UPLOADS = "objects/<digest>/uploads"

state = [
    path("objects/missing", Objects.as_view({"post": "missing"})),
    path("objects/<digest>", OneObject.as_view({"get": "retrieve", "put": "update"})),
    path("objects", Objects.as_view({"get": "list"})),
    path(_UPLOADS, Uploads.as_view({"post": "start"})),
    path(f"{_UPLOADS}/<upload_id>/parts/<part_number>", Uploads.as_view({"put": "put_part"})),
    path(f"{_UPLOADS}/<upload_id>/complete", Uploads.as_view({"post": "complete"})),
    path("refs", Refs.as_view({"get": "list"})),
    path("refs/<path:ref_name>", Refs.as_view({"get": "retrieve", "put": "update", "delete": "destroy"})),
]
