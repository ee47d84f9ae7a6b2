"""Errors, argument checks, limits, threads, compiling, R's random streams and the data sets."""
