from django.urls import path

from orunbase.console.approval import views

urlpatterns = [
    path("approve", views.approve, name="cli-approve"),
    path("device", views.device, name="cli-device"),
]
