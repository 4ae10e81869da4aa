"""Many copies of an environment, in worker processes or in this one."""
