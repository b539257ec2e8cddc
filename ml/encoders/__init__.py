"""Frozen, pretrained encoders: what to compute is in `network`, and the runtimes that compute it are beside it."""
