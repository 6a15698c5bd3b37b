"""Times the real `quietfix inventory import` at a tenth of the stated limit and at the limit.

Run: python benchmarks/inventory.py. It fails if ten times the components take more than twelve times as long.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MANAGE = Path(__file__).parents[1] / "manage.py"
SIZES = (20_000, 200_000)
PER_DEPLOYMENT = 40
WORST_RATIO = 12


def table(size: int) -> str:
    rows = (
        f"host-{number // PER_DEPLOYMENT},production,ml@example.com,package-{number % PER_DEPLOYMENT},1.{number % 7}.0"
        for number in range(size)
    )
    return "\n".join(["deployment,environment,owner,runtime,version", *rows])


def sbom(size: int) -> str:
    components = [
        {"type": "library", "name": f"package-{number}", "version": "1.0.0", "purl": f"pkg:pypi/package-{number}@1.0.0"}
        for number in range(size)
    ]
    return json.dumps({"bomFormat": "CycloneDX", "specVersion": "1.6", "components": components})


def processor_seconds(home: Path, *arguments: str) -> float:
    """Processor time, which other work on the machine disturbs less than it does the clock."""
    before = os.times()
    environment = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
    subprocess.run(
        [sys.executable, MANAGE, "inventory", *arguments],
        env=environment | {"QUIETFIX_HOME": str(home)},
        capture_output=True,
        check=True,
    )
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def measure(content: str, *options: str) -> tuple[float, float]:
    """The first import and its repeat, each less the time that the command takes to start."""
    with tempfile.TemporaryDirectory() as folder:
        home, file = Path(folder, "home"), Path(folder, "inventory")
        file.write_text(content)
        processor_seconds(home, "list")
        start = processor_seconds(home, "list")
        first, repeat = (processor_seconds(home, "import", str(file), *options) - start for _ in range(2))
        return first, repeat


def main() -> int:
    print("format     components  import   repeat")
    ratios = []
    for name, make, options in (("CSV", table, ()), ("CycloneDX", sbom, ("--deployment", "api"))):
        times = [measure(make(size), *options) for size in SIZES]
        for size, (first, repeat) in zip(SIZES, times, strict=True):
            print(f"{name:<10} {size:>10,} {first:>6.1f} s {repeat:>6.1f} s")
        ratios.append(times[1][0] / times[0][0])
        print(f"{name:<10} ten times the components: {ratios[-1]:.1f} times the time")
    return int(max(ratios) > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
