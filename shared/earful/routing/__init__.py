"""From scores to decisions: where a comment goes, how soon it is due, and what the customer hears."""
