"""Word alignment from attention: `heads.py` finds the heads that align words, and `links.py` turns them into links."""
