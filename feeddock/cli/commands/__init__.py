"""One module for each family of commands. Each imports its use cases only when it runs."""
