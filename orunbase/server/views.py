from django.http import HttpResponse
from rest_framework.request import Request

from orunbase.core import replies
from orunbase.core.views import PUBLIC, ApiView, endpoint


class Health(ApiView):
    @endpoint(PUBLIC, urgent=True)
    def retrieve(self, request: Request) -> HttpResponse:
        return replies.bare({"status": "ok"})
