"""Links that carry messages between two processes: ZeroMQ, and two shortcuts on one host."""
