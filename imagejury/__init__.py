"""Settings, routes, the command line, and the pages that span every app."""
