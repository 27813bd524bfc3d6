"""The user-facing messages of programs, in gettext catalogues."""
