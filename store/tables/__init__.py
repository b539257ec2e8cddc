"""The records: project -> upload -> collection -> job -> run. All load together, since they refer to each other."""

from novum.store.tables import base, features, inbox, jobs, keys, models, results, review, workers

__all__ = ["base", "features", "inbox", "jobs", "keys", "models", "results", "review", "workers"]
