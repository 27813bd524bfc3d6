"""The user-facing messages of programs, and the files that hold them.

Each format only finds its values and handles its own escapes. `message.py` reads what is inside a value.
"""
