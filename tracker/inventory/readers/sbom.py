"""What CycloneDX and SPDX have in common."""

import re
from urllib.parse import unquote

from tracker.inventory.readers.draft import Draft
from tracker.inventory.readers.images import find_digest, runtime_in
from tracker.inventory.readers.records import Component, InventoryError
from tracker.inventory.readers.text import tidy

_PURL = re.compile(r"pkg:/*(?P<type>[\w.+-]+)/(?P<path>[^?#]*)", re.IGNORECASE)
_NO_VERSION = frozenset({"", "noassertion", "none", "unknown", "(devel)"})


def package(
    name: str, version: str, purl: str, *, row: int | None, location: str = "", ecosystem: str = ""
) -> Component:
    """The purl fills in what the plain fields leave out. A malformed one costs only that."""
    purl_name = purl_version = ""
    if match := _PURL.match(purl):
        ecosystem = match["type"].lower()
        purl_name, _, purl_version = match["path"].rpartition("/")[2].partition("@")
    if version.lower() in _NO_VERSION:
        version = tidy(unquote(purl_version))
    name = name or tidy(unquote(purl_name))
    if not name:
        raise InventoryError("The component has no name.")
    return Component(name, "" if version.lower() in _NO_VERSION else version, purl, ecosystem, location, row)


def describe_image(draft: Draft, name: str, version: str, digest_holders: list[str]) -> None:
    """Records the scanned image. Scanners miss the interpreter of a python image, which its tag names."""
    digest = next(filter(None, map(find_digest, [*digest_holders, name, version])), "")
    has_tag = ":" in name.rpartition("/")[2]
    image = name if has_tag or not version or find_digest(version) else f"{name}:{version}"
    draft.images += [image] if image else []
    draft.image_digests += [digest] if digest else []
    runtime = runtime_in(image)
    if not (runtime and runtime.version and draft.components):
        return
    listed = [each for each in draft.components if each.name.lower() == runtime.name and each.ecosystem != "deb"]
    if not listed:
        draft.components.append(runtime)
