"""A file a data set, each with a `DESCRIPTION` and a `load`."""
