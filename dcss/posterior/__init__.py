"""Which partitions are likely, given the ensemble and the user's answers; and what to ask next."""
