"""Decoding with the whole step on a GPU. Importing `backend` or the kernels needs Triton."""
