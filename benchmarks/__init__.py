"""Dragoman over HTTP beside CTranslate2 in process. Run it with `make bench`."""
