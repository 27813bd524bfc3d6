"""From attention to links between words: `heads.py` finds where a model aligns, and `links.py` reads it."""
