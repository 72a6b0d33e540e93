"""Join the settings, the collectors and the core."""

from collections.abc import Mapping
from pathlib import Path

from collectors import source_kind
from landing_core.settings import Settings
from landing_core.settings.loading import load_settings


def read_settings(path: Path, drafts: Mapping[Path, str] | None = None, probing: bool = False) -> Settings:
    return load_settings(path, source_kind, drafts, probing)
