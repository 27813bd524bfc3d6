"""The messages of programs, in gettext catalogues."""
