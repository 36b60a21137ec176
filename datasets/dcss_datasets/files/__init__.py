"""Files of any kind: folders, archives, text and arrays."""
