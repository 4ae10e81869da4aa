"""`glue check`: a component tested from outside, against protocol.md."""
