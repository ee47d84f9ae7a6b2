"""Linear, generalised linear, negative binomial, multinomial and ordinal regression."""
