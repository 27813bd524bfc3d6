"""`--frontends N`: several processes for HTTP and text, in front of the one process that runs the engine.

The engine's process (`supervisor.py`) starts each front end (`process.py`), and answers its calls (`core_server.py`).
A front end makes those calls through a `RemoteCore`. They are listed in `messages.py`, and travel by `channel.py`.
"""
