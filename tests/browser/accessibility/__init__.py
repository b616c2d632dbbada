"""What keeps a page from someone: axe-core's findings, sideways scrolling, and controls that a keyboard cannot use.

`.ci/run` installs axe-core from the lock file here.
"""

import os
from functools import cache
from pathlib import Path

from tests.support.programs import missing

INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "orunbase-ci", "axe-core")
DESK, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}


@cache
def _scripts():
    if not (axe := INSTALLED / "node_modules/axe-core/axe.min.js").exists():
        missing(f"axe-core is not installed in {INSTALLED}. `.ci/run` does that")
    return f"() => {{ {axe.read_text()}\n{Path(__file__).with_name('checks.js').read_text()} }}"


def faults_here(page):
    page.evaluate(_scripts())
    found = page.evaluate("async () => [...checks.overflow(), ...checks.clipping(), ...await checks.axe()]")
    # A page may grow as it is walked, so this goes on until the focus comes round again.
    page.evaluate("checks.watchFocus()")
    while not page.evaluate("checks.hasComeRound()"):
        for _ in range(10):
            page.keyboard.press("Tab")
    return found + page.evaluate("checks.keyboard()")


def faults(page, url):
    """A theme changes only colours, so at each width the second theme is checked for those alone."""
    found = []
    for size, theme, other in ((DESK, "light", "dark"), (PHONE, "dark", "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)
        page.goto(url, wait_until="networkidle")
        assert page.evaluate("document.documentElement.classList.contains('dark')") == (theme == "dark")
        found += [f"{url}, {theme} at {size['width']} px: {fault}" for fault in faults_here(page)]
        found += [f"{url}, {other} at {size['width']} px: {fault}" for fault in page.evaluate("checks.otherTheme()")]
    return found
