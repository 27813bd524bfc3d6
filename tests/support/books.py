"""Small books in EPUB 2 and 3."""

from tests.support.documents import zipped

CONTAINER = """<?xml version="1.0"?>
<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="OPS/book.opf" media-type="application/oebps-package+xml"/></rootfiles>
</container>"""
PACKAGE = """<?xml version="1.0" encoding="UTF-8"?>
<package xmlns="http://www.idpf.org/2007/opf" version="{version}" unique-identifier="id">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:identifier id="id">urn:book:1</dc:identifier>
<dc:title>The small house</dc:title>
<dc:creator>Anna Maria Berg</dc:creator>
<dc:description>&lt;p&gt;It is a long story.&lt;/p&gt;</dc:description>
<dc:language>en-GB</dc:language>
</metadata>
<manifest>
<item id="two" href="text/a%20b.xhtml" media-type="application/xhtml+xml"/>
<item id="one" href="text/z.xhtml" media-type="application/xhtml+xml"/>
<item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>
<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>
<item id="font" href="a.otf" media-type="font/otf"/>
</manifest>
<spine toc="ncx"><itemref idref="one"/><itemref idref="two"/></spine>
<guide><reference type="text" title="Start" href="text/z.xhtml"/></guide>
</package>"""
NAVIGATION = """<nav epub:type="toc"><ol><li><a href="text/z.xhtml">The door</a></li></ol></nav>
<nav epub:type="page-list"><ol><li><a href="text/z.xhtml#p4">iv</a></li></ol></nav>"""
NCX = """<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/" version="2005-1" xml:lang="en">
<docTitle><text>The small house</text></docTitle><docAuthor><text>Anna Maria Berg</text></docAuthor>
<navMap><navPoint id="n"><navLabel><text>The door</text></navLabel><content src="text/z.xhtml"/></navPoint></navMap>
</ncx>"""


def chapter(body):
    namespaces = 'xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops"'
    head = f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE html>\n<html {namespaces} xml:lang="en">'
    return f"{head}<head><title/></head><body>{body}</body></html>"


def book_parts(body="<p>The door is <i>open</i>.</p>", version="3.0"):
    return {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": CONTAINER,
        "OPS/book.opf": PACKAGE.format(version=version),
        "OPS/text/a b.xhtml": chapter("<p>We went home.</p>"),
        "OPS/text/z.xhtml": chapter(body),
        "OPS/nav.xhtml": chapter(NAVIGATION),
        "OPS/toc.ncx": NCX,
        "OPS/a.otf": bytes(range(256)),
    }


def epub():
    return zipped(book_parts())


SAMPLES = {"epub": epub}
