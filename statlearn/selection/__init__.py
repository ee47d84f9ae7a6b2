"""Verbs that resample fits or search among them. They treat every kind of model alike."""
