"""Where the pages can be reached."""

from landing_core.access.users import invite
from landing_core.dock import Dock
from landing_core.settings.web import Web


def base_url(web: Web, port: int | None = None) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(web.host, web.host)
    return web.url or f"http://{f'[{host}]' if ':' in host else host}:{port or web.port}"


def one_time_link(dock: Dock, base_url: str, name: str | None = None) -> str:
    """By default it signs in the first editor."""
    return f"{base_url.rstrip('/')}/sign-in/link?key={invite(dock, name)}"
