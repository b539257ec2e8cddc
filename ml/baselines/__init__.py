"""The published methods that Novum is compared with."""
