"""Mail as comments: what the sender wrote, apart from what was quoted, and whether a person wrote it."""
