"""What each worker of `serve` loads."""

import django

django.setup(set_prefix=False)

from orunbase.server.handler import Handler  # noqa: E402

application = Handler()
