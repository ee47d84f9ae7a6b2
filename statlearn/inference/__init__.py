"""`Estimates`, the protocols that a model meets, and each verb of inference once."""
