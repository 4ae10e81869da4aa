"""The messages of protocol.md, and both ends of each call. Nothing here does I/O."""
