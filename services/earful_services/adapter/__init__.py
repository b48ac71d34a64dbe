"""The channel adapter: comments from HTTP, a drop folder and mailboxes, onto Kafka."""
