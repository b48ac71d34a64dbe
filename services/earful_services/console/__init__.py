"""The console: queues, review, themes and models, in a browser."""
