"""Reading pages and sending their forms as a browser would, without one."""

from html.parser import HTMLParser
from urllib.parse import urljoin

from django.test import Client


class Page(HTMLParser):
    def __init__(self, client, path, response=None):
        super().__init__()
        self.client, self.response = client, response or client.get(path, follow=True)
        redirects = getattr(self.response, "redirect_chain", None)
        self.path = urljoin(path, redirects[-1][0]).partition("#")[0] if redirects else path
        self.tags, self.links, self.forms, self._words = [], [], [], []
        self._field = self._link = None
        self.feed(self.response.text)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.append((tag, attrs))
        self._words.append("" if tag in ("a", "strong", "time") else " ")
        if tag == "a":
            self._link = [attrs["href"], ""]
            self.links.append(self._link)
        elif tag == "form":
            self.forms.append((attrs, {}))
        elif tag in ("select", "textarea") and "name" in attrs:
            self._field = (tag, attrs["name"])
        elif tag == "option" and self._field and ("selected" in attrs or self._field[1] not in self.forms[-1][1]):
            self.forms[-1][1][self._field[1]] = [attrs["value"]]
        elif (
            tag == "input"
            and "name" in attrs
            and ("checked" in attrs or attrs.get("type") not in ("checkbox", "radio"))
        ):
            self.forms[-1][1].setdefault(attrs["name"], []).append(
                attrs.get("value", "on" if "checked" in attrs else "")
            )

    def handle_endtag(self, tag):
        self._field = None if tag in ("select", "textarea") else self._field
        self._link = None if tag == "a" else self._link

    def handle_data(self, data):
        self._words.append(data)
        if self._link:
            self._link[1] += f" {data}"
        if self._field and self._field[0] == "textarea":
            self.forms[-1][1][self._field[1]] = [data.removeprefix("\n")]

    def address(self, words):
        found = [href for href, text in self.links if words in " ".join(text.split())]
        assert found, f"No link says {words!r} in: {self.text}"
        return urljoin(self.path, found[0])

    def follow(self, words):
        return Page(self.client, self.address(words))

    def values(self, act=None):
        return self._form(act)[1]

    def send(self, act=None, /, **typed):
        """Sends the form of this act, or else the page's last, with what it holds and what is typed."""
        attrs, values = self._form(act)
        path = urljoin(self.path, attrs.get("action", "")).partition("#")[0]
        return Page(self.client, path, self.client.post(path, values | typed, follow=True))

    def _form(self, act):
        posts = [form for form in self.forms if form[0].get("method") == "post"]
        return [form for form in posts if act is None or form[1].get("act") == [act]][-1]


def signed_in(user):
    client = Client()
    client.force_login(user)
    return client


def visit(user, path):
    return Page(signed_in(user), path)


def downloaded(user, path):
    return b"".join(signed_in(user).get(path).streaming_content).decode("utf-8-sig")
