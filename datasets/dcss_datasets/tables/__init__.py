"""Tables: one parse of a file or frame, one schema of its columns, and its rows as vectors."""
