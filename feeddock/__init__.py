"""The command line, the web pages, the runner and the demo: thin layers over the use cases."""
