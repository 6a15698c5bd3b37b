from django.apps import AppConfig
from django.db.models.signals import post_migrate

from tracker.ledger.guards import install_guards


class TrackerConfig(AppConfig):
    name = "tracker"
    verbose_name = "quietfix"

    def ready(self) -> None:
        # Not a migration: SQLite drops a table's triggers whenever a later migration rebuilds it.
        post_migrate.connect(install_guards, sender=self)
