"""Results read back, compared, and drawn."""
