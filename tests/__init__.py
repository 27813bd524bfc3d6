import os

# PyTorch's idle threads spin by default, which is very slow when several test processes share the cores. This must be
# set before PyTorch is imported, and the servers that the tests start inherit it.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
