"""Options learned from surprise, after Srivastava and Goutham (2010)."""
