"""The pages and the JSON API. They call the same use cases as the commands."""
