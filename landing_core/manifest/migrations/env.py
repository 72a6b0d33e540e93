"""Alembic's entry point. `schema.migrate` gives it a connection that is already in a transaction."""

from alembic import context

from landing_core.manifest.schema import metadata

context.configure(**context.config.attributes, target_metadata=metadata(), render_as_batch=True)
context.run_migrations()
