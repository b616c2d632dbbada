from django.urls import path

from state.usage.views import Quotas, UsageView

organization = [
    path("state/usage", UsageView.as_view({"get": "retrieve"})),
    path("usage/summary", UsageView.as_view({"get": "summary"})),
    path("quotas/check", Quotas.as_view({"get": "check"})),
    path("quotas/violations", Quotas.as_view({"get": "violations"})),
]
