"""How bundles reach the services that use them: from the database, through Redis, into memory."""
