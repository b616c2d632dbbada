from django.urls import URLPattern

organization: list[URLPattern] = []
