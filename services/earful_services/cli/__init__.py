"""The `earful` command: one module a subcommand."""
