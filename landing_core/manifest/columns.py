"""Column kinds that behave alike on SQLite and PostgreSQL."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, Enum, Integer, MetaData
from sqlalchemy.orm import InstrumentedAttribute, registry
from sqlmodel import Field, SQLModel

_NAMES = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}

# SQLite counts up only a key whose type is spelt INTEGER, which there has 64 bits.
BIG: Any = BigInteger().with_variant(Integer(), "sqlite")


class Record(SQLModel, registry=registry(metadata=MetaData(naming_convention=_NAMES))):
    """The base of the manifest's tables. Its metadata is private, so a host program's own tables never mix in."""

    # Most tables are never validated or dumped.
    model_config = {"defer_build": True}

    def __setattr__(self, name: str, value: Any) -> None:
        """Set a column once. SQLModel would set it a second time for pydantic, which takes four times as long."""
        is_column = isinstance(type(self).__dict__.get(name), InstrumentedAttribute)
        (object.__setattr__ if is_column else SQLModel.__setattr__)(self, name, value)


def serial() -> Any:
    return Field(default=None, primary_key=True, sa_type=BIG)


def big(**options: Any) -> Any:
    return Field(sa_type=BIG, **options)


def document(empty: Callable[[], Any] = dict) -> Any:
    """JSON. Assign a new value to change it: edits in place are not noticed."""
    return Field(default_factory=empty, sa_type=JSON)


def choice(kind: type[StrEnum], **options: Any) -> Any:
    """Stored as plain text, so that a new member needs no migration."""
    column: Any = Enum(kind, native_enum=False, length=32, values_callable=lambda members: list(map(str, members)))
    return Field(sa_type=column, **options)
