from django.urls import path

from state.gc.views import Garbage

state = [
    path("gc/report", Garbage.as_view({"get": "report"})),
    path("gc/collect", Garbage.as_view({"post": "collect"})),
]
