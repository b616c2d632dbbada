"""A helper process with a server's settings, for what HTTP cannot do or would take an hour over."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module

import django


class Insider(ProcessPoolExecutor):
    def __init__(self, target):
        super().__init__(1, multiprocessing.get_context("spawn"), _set_up, [target.server.installation.env])


def _set_up(environment):
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="orunbase.settings")
    django.setup()


def _call(name, *arguments):
    return getattr(import_module("tests.bench.bulk"), name)(*arguments)


def bulk(target, name, *arguments):
    """Call a function of tests.bench.bulk, which only a process with settings can import."""
    with Insider(target) as insider:
        return insider.submit(_call, name, *arguments).result()
