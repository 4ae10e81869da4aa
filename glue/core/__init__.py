"""The interfaces that components implement, and the episode loop that joins them."""
