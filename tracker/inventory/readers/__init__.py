"""Inventory files in, plain values out. No Django."""

from tracker.inventory.readers.formats import read_inventory
from tracker.inventory.readers.limits import MAX_BYTES, MAX_COMPONENTS
from tracker.inventory.readers.records import (
    Artifact,
    Component,
    DeploymentRecord,
    Gap,
    Inventory,
    InventoryError,
    Problem,
)

__all__ = [
    "MAX_BYTES",
    "MAX_COMPONENTS",
    "Artifact",
    "Component",
    "DeploymentRecord",
    "Gap",
    "Inventory",
    "InventoryError",
    "Problem",
    "read_inventory",
]
