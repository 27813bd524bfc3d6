"""The decoding engine: queues, continuous batching and worker threads. It takes token ids, and never sees text."""
