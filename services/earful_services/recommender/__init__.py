"""Recommends help articles for routed comments, and over HTTP."""
