"""Arrays in, arrays out: encoders, discovery methods and metrics."""
