"""Finding components by name, starting them as processes, and making sure that they end."""
