"""The HTTP server: routes, wire formats and limits on connections. All translating is left to the pipeline."""
