"""Numbers in, numbers out: no names, formulas or data frames."""
