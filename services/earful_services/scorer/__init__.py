"""Turns signatures into routed comments and replies."""
