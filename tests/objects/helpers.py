"""Making and storing objects. `api` is a client at a project's /state."""

import hashlib

from state.objects import blobs
from tests.support.http import data


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def blob(body):
    return b"blob %d\0%b" % (len(body), body)


def tree(entries):
    """From {name: the framed bytes of a blob or a tree}."""
    body = b"".join(
        b"%b %b\0%b" % (content[:4], name.encode(), digest_of(content)[7:].encode())
        for name, content in sorted(entries.items())
    )
    return b"tree %d\0%b" % (len(body), body)


def send_object(api, content, kind="blob", digest=None):
    return api.put(f"/objects/{digest or digest_of(content)}", content=content, headers={"Orun-Object-Kind": kind})


def put_object(api, content, kind="blob"):
    response = send_object(api, content, kind)
    assert response.status_code in (200, 201), response.text
    return digest_of(content)


def swap_ref(api, name, target, expected=None):
    return api.put(f"/refs/{name}", json={"target": target, "expectedTarget": expected})


class ChunkedUpload:
    def __init__(self, api, digest):
        self.api = api
        self.id = data(api.post(f"/objects/{digest}/uploads"), 201)["uploadId"]
        self.path = f"/objects/{digest}/uploads/{self.id}"

    def part(self, number, content):
        return self.api.put(f"{self.path}/parts/{number}", content=content)

    def complete(self, kind="blob"):
        return self.api.post(f"{self.path}/complete", headers={"Orun-Object-Kind": kind})


def absent(api, *contents):
    """Unlike the route `missing`, this touches nothing."""
    return [content for content in contents if api.get(f"/objects/{digest_of(content)}").content != content]


def large(text):
    """A blob too large for its row."""
    return blob(text.encode().ljust(blobs.MAX_INLINE_BYTES + 1))


def files(folder):
    return {key for key, _ in blobs.written_here(folder)}
