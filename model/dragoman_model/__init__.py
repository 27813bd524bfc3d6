"""The Transformer, its checkpoints and its decoding. Tensors only: nothing here knows of HTTP or queues."""
