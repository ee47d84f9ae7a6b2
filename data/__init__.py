"""The data sets. This folder is installed as statlearn.data."""
