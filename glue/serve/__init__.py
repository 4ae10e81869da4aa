"""`glue serve`: a component that stays running, for callers to use by its address."""
