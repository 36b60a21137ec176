"""DCSS itself. Nothing here knows what kind of item it clusters."""
