"""What comments are about, and where complaints gather."""
