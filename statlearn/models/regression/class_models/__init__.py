"""Multinomial and ordinal regression."""
