"""`check`, golden tests, `compare` and the HTML pages."""
