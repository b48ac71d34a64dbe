"""The schema's history, as Alembic revisions."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.util import CommandError

from earful.database.connection import engine_for, transaction
from earful.errors import Misconfigured

_POSTGRES_LOCK = 0xEA2F01


def migrate(url: str) -> str:
    """Bring the database to the newest schema, and give that revision. Several processes may run it at once."""
    engine = engine_for(url)
    try:
        with transaction(engine, writing=True) as connection:
            if engine.name == "postgresql":
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
            command.upgrade(config, "head")
            return str(MigrationContext.configure(connection).get_current_revision())
    except CommandError as error:
        raise Misconfigured(f"the database's schema is from a newer Earful: {error}") from None
    finally:
        engine.dispose()
