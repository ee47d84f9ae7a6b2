"""Fitting to a Dask DataFrame: the block functions run on its partitions, and their sums are joined."""
