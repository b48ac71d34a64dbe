"""Turns comments into signatures. It knows no model."""
