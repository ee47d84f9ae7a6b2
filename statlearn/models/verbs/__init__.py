"""The methods that a model gets by inheriting. Each class needs a little from it, and `inference` does the work."""
