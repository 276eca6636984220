"""Self-contained HTML pages: `explain` and `manual`."""
