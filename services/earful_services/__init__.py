"""Earful's services, its command line and its local stack."""
