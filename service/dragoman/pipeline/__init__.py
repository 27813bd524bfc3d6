"""The life cycle of a request, shared by the HTTP API and `Translator`. Start with `service.py`."""
