"""Find a Chromium-based browser on this machine."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from landing_core.errors import Unavailable

if TYPE_CHECKING:
    from playwright.sync_api import BrowserType

# Playwright itself turns off background networking, updates and sync.
QUIET = ("--disable-quic", "--disable-domain-reliability", "--no-pings")

_ON_PATH = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "msedge",
)
_ON_MACOS = ("Chromium", "Google Chrome", "Microsoft Edge")
_ON_WINDOWS = (
    "Chromium/Application/chrome.exe",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)
_WINDOWS_FOLDERS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")


def find_browser(chromium: "BrowserType", named: str | None = None) -> str:
    """The browser that the settings name, else Playwright's own build, else the machine's."""
    for candidate in [named] if named else [chromium.executable_path, *_usual_places()]:
        if found := shutil.which(candidate):
            return found
    if named:
        raise Unavailable(f"There is no browser at {named}. Correct the source's `browser`, or leave it out.")
    raise Unavailable(
        "No browser was found. Run `python -m playwright install chromium`, or install Chromium, Chrome or Edge, "
        'or give the source browser = "/path/to/chrome".'
    )


def _usual_places() -> list[str]:
    folders = [os.environ[name] for name in _WINDOWS_FOLDERS if name in os.environ]
    return [
        *_ON_PATH,
        *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in _ON_MACOS),
        *(str(Path(folder, program)) for program in _ON_WINDOWS for folder in folders),
    ]
