"""pandas, polars and Arrow in; typed columns out."""
