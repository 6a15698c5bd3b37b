"""The example workspace: invented upstreams and an invented fleet, run through the real pipeline."""

from tracker.operations.example.workspace import Example, build_example

__all__ = ["Example", "build_example"]
