"""The saved-model format, which docs/saved-models.md describes. Nothing here unpickles or evaluates."""
