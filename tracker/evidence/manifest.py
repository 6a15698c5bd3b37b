"""The signed list of a bundle's files. docs/evidence.md describes the format."""

from typing import Literal

from pydantic import BaseModel, Field

FORMAT: Literal["quietfix-evidence"] = "quietfix-evidence"
FORMAT_VERSION = 1

MANIFEST = "manifest.json"
SIGNATURE = "manifest.sig"
PUBLIC_KEY = "public-key.pem"
LEDGER = "ledger.jsonl"


class Listed(BaseModel):
    sha256: str
    size: int = Field(ge=0)


class LedgerEnd(BaseModel):
    sequence: int = Field(ge=0)
    chain: str


class Manifest(BaseModel):
    format: Literal["quietfix-evidence"]
    format_version: int
    generator: str
    installation: str
    organisation: str
    created_at: str
    created_by: str
    period_start: str | None
    period_end: str
    scope: str
    key_fingerprint: str
    ledger: LedgerEnd
    files: dict[str, Listed]
