"""Names that every database takes. An evolved column is named by a partner, who may write anything."""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache

_MOST_BYTES = 63  # PostgreSQL's limit, past which it cuts a name short without a word
_UNFIT = re.compile("[\x00-\x1f\ud800-\udfff\U00010000-\U0010ffff]|\\s$")
# Columns that PostgreSQL, InnoDB or feeddock keep for themselves.
_TAKEN = re.compile(
    "tableoid|[xc]m(in|ax)|ctid|db_(row_id|trx_id|roll_ptr)|fts_doc_id|_file_id|_business_date|_feeddock_rank",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TableName:
    schema: str
    name: str

    def beside(self, suffix: str) -> "TableName":
        return TableName(self.schema, fitted(self.name + suffix))


def fitted(name: str) -> str:
    """The name itself where possible; else its start and a digest of the whole, so that no two become one."""
    if name and not _UNFIT.search(name) and len(name.encode()) <= _MOST_BYTES:
        return name
    start = _UNFIT.sub("_", name).encode()[: _MOST_BYTES - 13].decode(errors="ignore")
    return f"{start}_{_digest(name)}"


@lru_cache(maxsize=4096)
def column_name(name: str) -> str:
    return f"{name}_" if _TAKEN.fullmatch(name) else fitted(name)


def file_name(name: str) -> str:
    """Safe in a path, and distinct from any other name's even where letter case is ignored."""
    plain = re.sub("[^a-z0-9_-]", "_", name.lower())[:_MOST_BYTES]
    return name if plain == name else f"{plain}~{_digest(name)}"


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
