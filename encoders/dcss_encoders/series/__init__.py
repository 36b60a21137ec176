"""Encoder pairs and features for time series."""
