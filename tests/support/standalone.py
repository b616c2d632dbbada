"""Import this first in a program that uses the tests' helpers outside pytest."""

import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
