"""Who may use the web pages and the API."""
