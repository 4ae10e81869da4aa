"""From a name to a running component: resolve it, load it, open it and close it."""
