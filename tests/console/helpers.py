"""Reading the console over HTTP as a signed-in person would."""

from collections import deque
from html.parser import HTMLParser
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

from django.test import Client
from django.urls import resolve

from orunbase.accounts import sign_ins
from orunbase.ui.cells import url_of

__all__ = ["Page", "Person", "url_of"]


class Page(HTMLParser):
    def __init__(self, url, response):
        super().__init__()
        self.url, self.response, self.status = url, response, response.status_code
        self.source = response.getvalue().decode()
        self.elements, self.words, self.fields, self.options = [], [], {}, {}
        self.suggestions = {}  # of each text box
        self.values = {}  # what a browser would send of the page's forms
        self._menu = self._menu_name = self._textarea = None
        if "html" in response.get("Content-Type", ""):
            self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.elements.append((tag, attributes))
        name = attributes.get("name") if attributes.get("id") != "find" else None  # every page has that box
        if tag in ("input", "select", "textarea") and name and attributes.get("type") != "hidden":
            self.fields[name] = attributes
        self._note_value(tag, name, attributes)
        if tag == "select":
            self._menu = self.options.setdefault(name, []) if name else []
        if tag == "datalist":
            self._menu, self._menu_name = (
                self.suggestions.setdefault(attributes["id"].removesuffix("-values"), []),
                None,
            )
        if tag == "option" and attributes["value"]:
            self._menu.append(attributes["value"])

    def _note_value(self, tag, name, attributes):
        if tag == "input" and name and (attributes.get("type") not in ("checkbox", "radio") or "checked" in attributes):
            self.values[name] = attributes.get("value", "on" if "checked" in attributes else "")
        if tag == "option" and self._menu_name and (self._menu_name not in self.values or "selected" in attributes):
            self.values[self._menu_name] = attributes["value"]
        self._menu_name = name if tag == "select" else self._menu_name
        self._textarea = name if tag == "textarea" else None

    def handle_data(self, text):
        if self._textarea:
            self.values[self._textarea], self._textarea = text.removeprefix("\n").replace("\n", "\r\n"), None
        if self.cdata_elem is None:
            self.words += text.split()

    @property
    def text(self):
        return " ".join(self.words)

    @property
    def route(self):
        return resolve(urlsplit(self.url).path).url_name

    @property
    def is_list(self):
        return self.route.endswith("_changelist")

    @property
    def has_operation(self):
        return any(tag == "form" and each.get("class") == "ob-form" for tag, each in self.elements)

    @property
    def links(self):
        found = (each.get(name) or "" for _, each in self.elements for name in ("href", "data-url"))
        whole = (urlsplit(self.url).path + link if link.startswith("?") else link for link in found)
        return [link for link in whole if link.startswith("/admin/")]

    def searches(self, words):
        """This list under each option of each filter, and with each word in each of its boxes."""
        path = self.url if "run=" in self.url else urlsplit(self.url).path
        pairs = [(name, value) for name in self.fields for value in self.options.get(name, words)]
        return [f"{path}{'&' if '?' in path else '?'}{urlencode([pair])}" for pair in pairs]


class Person:
    def __init__(self, user):
        self.user, self.client = user, Client()
        self.client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        session = self.client.session
        sign_ins.mark(SimpleNamespace(session=session), "password")
        session.save()

    def get(self, url, status=200):
        page = Page(url, self.client.get(url))
        assert status in (None, page.status), f"{url}: {page.status} {page.text}"
        return page

    def post(self, url, /, **fields):
        """The page that the form leads to."""
        return Page(url, self.client.post(url, fields, follow=True))

    def submit(self, page, /, **changes):
        """Send a page's form as a browser would, with these changes. None clears a checkbox."""
        return self.post(page.url, **{name: each for name, each in (page.values | changes).items() if each is not None})

    def crawl(self, words=()):
        """Every page that links, filters and searches lead to, by its URL."""
        pages, queue, searched = {}, deque(["/admin/"]), set()
        queue += (f"/admin/search/?{urlencode({'q': word})}" for word in words or ["a"])
        while queue:
            if (url := queue.popleft()) not in pages:
                page = pages[url] = self.get(url)
                queue += page.links
                if page.is_list and page.route not in searched and page.fields:
                    searched.add(page.route)
                    queue += page.searches(words)
        return pages
