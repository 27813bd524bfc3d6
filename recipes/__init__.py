"""How the bundled models are made. See recipes/README.md."""
