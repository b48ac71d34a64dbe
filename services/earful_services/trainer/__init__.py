"""Stores feedback, retrains the organisations that have enough of it, and keeps Redis true to the database."""
