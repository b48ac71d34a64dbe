from tests.database.fixtures import database, database_url  # noqa: F401
