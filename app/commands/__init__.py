"""One module for each subcommand, with `arguments(parser)` and `run(given, settings)`."""
