"""Links that carry messages between two processes: ZeroMQ, and the shared-memory lane."""
