"""A database server's URL, taken apart so that no message need quote it."""

from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from landing_core.errors import UsageError

_MALFORMED = (
    "destination is not a URL of the form postgresql://user:password@host:port/database. "
    "In a password, write / as %2F, ? as %3F, # as %23 and [ as %5B."
)


@dataclass(frozen=True)
class Address:
    host: str
    port: int | None
    database: str
    user: str
    password: str = field(repr=False)
    options: dict[str, str] = field(repr=False)

    @classmethod
    def of(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise UsageError(_MALFORMED) from None
        # Unescaped, these would cut a password short, and its remainder would be taken for a host or a database.
        if "@" in parts.path or "#" in url or any("@" in pair.partition("=")[0] for pair in parts.query.split("&")):
            raise UsageError(_MALFORMED)
        host, database, user, password = (
            unquote(text or "") for text in (parts.hostname, parts.path[1:], parts.username, parts.password)
        )
        return cls(host, port, database, user, password, dict(parse_qsl(parts.query)))

    def __str__(self) -> str:
        return f"{self.host or 'localhost'}{f':{self.port}' if self.port else ''}/{self.database}"
