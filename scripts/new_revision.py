"""Draft the migration from the newest revision to the tables as they are declared now.

Usage: python scripts/new_revision.py 0002 "Add a column"; then set HEAD in landing_core/manifest/schema.py.
"""

import sys

from alembic import command
from sqlalchemy import create_engine

from landing_core.manifest import schema

number, message = sys.argv[1:]
with create_engine("sqlite://").begin() as connection:
    schema.migrate(connection)
    command.revision(schema.alembic_config(connection), message, autogenerate=True, rev_id=number)
