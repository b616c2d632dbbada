"""The `orunbase` command, which is also `manage.py`."""

import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import ManagementUtility, get_commands, load_command_class

OWN_PACKAGES = ("orunbase", "state", "links", "catalog")


class Program(ManagementUtility):
    def main_help_text(self, commands_only: bool = False) -> str:
        """List the product's commands; Django's own still run when named."""
        if commands_only:
            return super().main_help_text(commands_only)
        rows = [
            f"  {name:<12}{load_command_class(app, name).help}"
            for name, app in sorted(get_commands().items())
            if app.startswith(OWN_PACKAGES)
        ]
        usage = f"usage: {self.prog_name} COMMAND [options]"
        return "\n".join([usage, "", *rows, "", f"See '{self.prog_name} COMMAND --help' for its options."])


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(version("orunbase"))
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "orunbase.settings"
    try:
        django.setup()
    except ImproperlyConfigured as problem:
        sys.exit(f"orunbase: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)
    Program(sys.argv).execute()
