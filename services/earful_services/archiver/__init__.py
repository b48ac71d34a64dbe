"""Stores routed comments, and sends on those that feedback moves."""
