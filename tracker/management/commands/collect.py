import inspect
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from django.core.management.base import CommandParser

from tracker.inventory import collector
from tracker.management import base


class Command(base.Command):
    help = "Report this host's interpreter, packages, vLLM flags and chat templates."

    def add_arguments(self, parser: CommandParser) -> None:
        collector.add_arguments(parser)
        parser.add_argument("--script", action="store_true", help="print the collector as one file to copy to a host")

    def needs_database(self, options: Mapping[str, Any]) -> bool:
        return False

    def run(self, **options: Any) -> None:
        if options["script"]:
            self.stdout.write(inspect.getsource(collector), ending="")
        elif status := collector.run(Namespace(**options)):
            raise SystemExit(status)
