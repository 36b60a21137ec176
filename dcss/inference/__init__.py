"""A fitted model, and what it says of items: cluster, levels, confidence and trust."""
