"""Running an installation: background work, health, backups and the example workspace."""
