"""Triton kernels, each beside the function that launches it. `tables.py` gives the layout of what they read.

Tensors are contiguous unless a stride is passed, and the number of rows is always a bucket, so tiles of rows need no
mask. A loop whose length is data is a `while`: Triton 3.6's interpreter cannot run such a `range` under NumPy 2.4.
The compiler evaluates annotations and knows only its own types, so the others are quoted.
"""
