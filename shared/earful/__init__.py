"""Earful's library: what two or more services use."""
