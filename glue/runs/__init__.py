"""One run from start to end: the launcher, and the host of the episode loop."""
