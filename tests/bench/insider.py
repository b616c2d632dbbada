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


def _call(module, name, *arguments):
    return getattr(import_module(f"tests.bench.{module}"), name)(*arguments)


def inside(target, module, name, *arguments):
    """Call a function of a module here that only a process with settings can import."""
    with Insider(target) as insider:
        return insider.submit(_call, module, name, *arguments).result()


def bulk(target, name, *arguments):
    return inside(target, "bulk", name, *arguments)
