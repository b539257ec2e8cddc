"""One module for each part of the API, with its `router`."""
