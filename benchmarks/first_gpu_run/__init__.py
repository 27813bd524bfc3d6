"""`make first-gpu-run`: check and measure a GPU, on a host that may have no network and no web stack.

`plan.py` lists the steps. Each runs in a process of its own, and `report.py` gathers what they print.
"""
