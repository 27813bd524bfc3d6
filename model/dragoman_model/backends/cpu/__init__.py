"""Decoding in int8 on the CPU, compiled by Numba. Read `step.py` first; each other file is one kind of kernel."""
