"""Encoder pairs, extractors and pretraining for pictures."""
