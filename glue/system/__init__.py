"""Every call that differs between operating systems. Nothing here knows what glue is for."""
