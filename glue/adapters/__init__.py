"""Classes written for other frameworks, made into agents and environments."""
