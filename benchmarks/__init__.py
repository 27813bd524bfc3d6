"""`make bench` measures the server on a CPU, and `make bench-cuda` the engine on a GPU."""
