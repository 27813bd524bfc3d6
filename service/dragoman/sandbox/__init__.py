"""Run a job in a worker process that has caps on its memory and CPU time, and that can be killed at any moment.

A document within every limit on size can still take a parser gigabytes or minutes, and a thread cannot be stopped.
This guards against such cost only. A worker has the same rights as the server.
"""
