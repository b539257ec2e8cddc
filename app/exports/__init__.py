"""Results as files. The API and `novum discover` write them from the same rows."""
