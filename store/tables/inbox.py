"""Observations that wait for a job."""
