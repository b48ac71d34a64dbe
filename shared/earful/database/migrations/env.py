"""Alembic runs this file, inside the transaction that `migrate` opened."""

from alembic import context

if __name__ == "env_py":
    context.configure(connection=context.config.attributes["connection"])
    context.run_migrations()
