"""Decisions that are made again by themselves."""

from datetime import datetime
from typing import Any

from sqlmodel import SQLModel

from landing_core.manifest.columns import document, serial


class Rule(SQLModel, table=True):
    __tablename__ = "rules"

    id: int = serial()
    # Which files it speaks to. `feed` is where the settings alone send them; None is nowhere.
    feed: str | None = None
    source: str | None = None
    sender: str | None = None
    filename: str | None = None  # a glob
    decisions: dict[str, Any] = document()
    description: str
    made_by: str
    made_at: datetime
    removed_at: datetime | None = None
