"""Running a plan: on this machine, from any thread, or on a cluster."""
