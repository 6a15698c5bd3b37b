"""What a container image's reference says of its contents."""

import re

from tracker.inventory.readers.draft import Draft
from tracker.inventory.readers.records import Component, Gap

_DIGEST = re.compile(r"sha256(?::|%3a)([0-9a-f]{64})(?![0-9a-f])")
_RELEASE = re.compile(r"v?(\d+\.\d+\.\d+(?:\.\d+)?(?:(?:a|b|-?rc)\d+)?(?:\.post\d+)?)(?:[-_].*)?")
_BUILD = re.compile(r"(?:.*-)?(b\d{3,6})")

# Only publishers whose tags are the runtime's version: a team's own image called vllm counts in its own way.
_WELL_KNOWN = tuple(
    (re.compile(repository), name, tag)
    for repository, name, tag in (
        (r"(?:(?:.*/)?(?:library|bitnami)/)?python", "python", _RELEASE),
        (r"(?:(?:.*/)?(?:library|bitnami)/)?redis", "redis-server", _RELEASE),
        (r"(?:.*/)?vllm/vllm-(?:openai|tpu)[\w-]*", "vllm", _RELEASE),
        (r"(?:.*/)?ollama/ollama", "ollama", _RELEASE),
        (r"(?:.*/)?lmsysorg/sglang", "sglang", _RELEASE),
        (r"(?:.*/)?pytorch/pytorch", "torch", _RELEASE),
        (r"(?:.*/)?(?:ggml-org|ggerganov)/llama\.cpp", "llama.cpp", _BUILD),
    )
)


def find_digest(text: str) -> str:
    match = _DIGEST.search(text.lower())
    return f"sha256:{match[1]}" if match else ""


def runtime_in(image: str, row: int | None = None) -> Component | None:
    """The version is empty for a tag that moves, such as `latest` or `3.12-slim`."""
    repository, tag = image.partition("@")[0], ""
    if ":" in repository.rpartition("/")[2]:
        repository, _, tag = repository.rpartition(":")
    repository = re.sub(r"^(?:(?:index\.|registry-1\.)?docker\.io|mirror\.gcr\.io)/", "", repository.lower())
    for pattern, name, spelling in _WELL_KNOWN:
        if pattern.fullmatch(repository):
            version = spelling.fullmatch(tag)
            return Component(name, version[1] if version else "", ecosystem="docker", location=image, row=row)
    return None


def add_runtime_in(draft: Draft, image: str, row: int | None) -> Component | None:
    component = runtime_in(image, row)
    if component:
        draft.components.append(component)
    if component and not component.version:
        name = "cpython" if component.name == "python" else component.name
        draft.gaps.append(Gap("unknown-version", f"The tag of {image} does not say which release it holds.", name))
    return component
