from django.contrib import admin
from django.urls import path

from orunbase.notifications import choosing

pages = [
    path("admin/my-mail/", admin.site.admin_view(choosing.choose), name="mail-choices"),
    path("admin/my-mail/test/", admin.site.admin_view(choosing.send_test), name="mail-test"),
]
