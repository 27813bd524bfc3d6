"""Documents that are costly to parse although they are small enough to upload, and large ones that must pass.

Each entry of `HARD_FILES` and `REAL_FILES` has a file name, a format, and a function that builds the file's bytes.
Every format needs at least one hard file.
"""

from benchmarks.hard_files import markup, messages, office, plain, sheets, subtitles

MODULES = office, sheets, markup, plain, subtitles, messages
HARD_FILES = {name: file for module in MODULES for name, file in module.HARD_FILES.items()}
REAL_FILES = office.REAL_FILES | sheets.REAL_FILES | markup.REAL_FILES
