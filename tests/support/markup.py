"""Helpers for the tests of HTML, Markdown and XML."""

import re

from tests.support.documents import open_document


def skipped_texts(content, format):
    """Return the prose that gets the warning `text_skipped`."""
    return [passage.text for passage in open_document(content, format)[0].skipped]


def without_anchors(markup):
    """Remove the anchors that translated headings get."""
    return re.sub(r' ?<a id="[^"]*"></a>', "", markup)
