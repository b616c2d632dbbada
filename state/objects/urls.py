from django.urls import URLPattern

state: list[URLPattern] = []
