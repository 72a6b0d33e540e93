"""Where rows are loaded. A driver is imported only when a URL asks for it."""

from pathlib import Path
from typing import TYPE_CHECKING

from landing_core.destinations.address import Address
from landing_core.errors import UsageError, needs_extra

if TYPE_CHECKING:
    from landing_core.destinations.base import Destination


def open_destination(url: str, folder: Path) -> "Destination":
    """Nothing is connected to until it is used. A relative path starts from `folder`."""
    from landing_core.destinations.dialects.sqlite import SQLite
    from landing_core.destinations.sql import SqlDestination

    scheme, has_scheme, rest = url.partition("://")
    if not has_scheme and url.lower().endswith((".db", ".sqlite", ".sqlite3")):
        return SqlDestination(SQLite(folder / Path(url).expanduser()))
    match scheme.lower().partition("+")[0]:  # SQLAlchemy's URLs name a driver after the plus
        case "sqlite":
            return SqlDestination(SQLite(folder / _path(rest)))
        case "parquet":
            from landing_core.destinations.parquet import ParquetFolder

            return ParquetFolder(folder / _path(rest))
        case "postgresql" | "postgres":
            with needs_extra("postgres"):
                from landing_core.destinations.dialects.postgres import PostgreSQL
            return SqlDestination(PostgreSQL(Address.of(url)))
        case "mysql" | "mariadb":
            with needs_extra("mysql"):
                from landing_core.destinations.dialects.mysql import MySQL
            return SqlDestination(MySQL(Address.of(url)))
    raise UsageError("destination must be a postgresql://, mysql://, sqlite:/// or parquet:/// URL.")


def _path(rest: str) -> Path:
    if not rest.startswith("/") or rest in ("/", "/:memory:"):
        raise UsageError(
            "destination needs a path after three slashes, as in sqlite:///data/warehouse.db; "
            "a fourth slash starts an absolute path."
        )
    return Path(rest[1:]).expanduser()
