"""Features and the encoder pair for graphs."""
