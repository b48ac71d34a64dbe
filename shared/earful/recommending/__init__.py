"""Finding the help articles that answer a case."""
