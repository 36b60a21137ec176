"""Features and encoder pairs for documents."""
