"""Writing a ZIP file from parts that are already compressed, which Python's `zipfile` cannot do.

The records are those of PKWARE's APPNOTE.TXT, section 4.3. Every size is known before its header is written, so there
are no data descriptors, and ZIP64 is used only for numbers that need it.
"""

import copy
import struct
import zipfile
import zlib
from collections.abc import Iterable
from typing import NamedTuple

LOCAL_HEADER = struct.Struct("<4s5H3L2H")
CENTRAL_HEADER = struct.Struct("<4s2B5H3L5H2L")
END_RECORD = struct.Struct("<4s4H2LH")
ZIP64_END_RECORD = struct.Struct("<4sQ2H2L4Q")
ZIP64_END_LOCATOR = struct.Struct("<4sLQL")
ZIP64_FIELD_ID = 1
ZIP64_MARK = 0xFFFF_FFFF  # in a field of 32 bits, this says that the number is in a ZIP64 record
MAX_PLAIN_NUMBER = ZIP64_MARK - 1
PLAIN_VERSION, ZIP64_VERSION = 20, 45  # of the format, which a reader needs
UTF8_NAME_FLAG = 0x800


class PackedPart(NamedTuple):
    entry: zipfile.ZipInfo
    name: bytes  # as the ZIP file encodes it
    data: bytes | memoryview  # compressed as `entry` says


def pack(part: PackedPart, chunks: Iterable[bytes]) -> PackedPart:
    """Return a part with new content, which is stored or deflated as the old content was."""
    entry, packed = copy.copy(part.entry), []
    entry.CRC = entry.file_size = 0
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS) if entry.compress_type == zipfile.ZIP_DEFLATED else None
    for chunk in chunks:
        entry.CRC, entry.file_size = zlib.crc32(chunk, entry.CRC), entry.file_size + len(chunk)
        packed.append(deflater.compress(chunk) if deflater else chunk)
    if deflater:
        packed.append(deflater.flush())
    return PackedPart(entry, part.name, b"".join(packed))


def write_zip(parts: Iterable[PackedPart]) -> bytes:
    """Return a ZIP file of these parts, of which there must be fewer than 65,535."""
    records: list[bytes | memoryview] = []
    directory: list[bytes] = []
    offset = 0
    for part in parts:
        local_header, central_header = _make_headers(part, offset)
        records += [local_header, part.data]
        directory.append(central_header)
        offset += len(local_header) + len(part.data)
    return b"".join([*records, *directory, _make_end(len(directory), sum(map(len, directory)), offset)])


def _make_headers(part: PackedPart, offset: int) -> tuple[bytes, bytes]:
    """Return a part's local header, and its header in the central directory. Extra fields are not carried over."""
    entry, name = part.entry, part.name
    size, packed_size, version = entry.file_size, len(part.data), PLAIN_VERSION
    local_extra = central_extra = b""
    if max(size, packed_size, offset) > MAX_PLAIN_NUMBER:
        local_extra = struct.pack("<2H2Q", ZIP64_FIELD_ID, 16, size, packed_size)
        central_extra = struct.pack("<2H3Q", ZIP64_FIELD_ID, 24, size, packed_size, offset)
        size, packed_size, offset, version = ZIP64_MARK, ZIP64_MARK, ZIP64_MARK, ZIP64_VERSION
    year, month, day, hour, minute, second = entry.date_time
    time, date = hour << 11 | minute << 5 | second // 2, (year - 1980) << 9 | month << 5 | day
    flags = entry.flag_bits & UTF8_NAME_FLAG
    shared = (version, flags, entry.compress_type, time, date, entry.CRC, packed_size, size, len(name))
    local = LOCAL_HEADER.pack(b"PK\x03\x04", *shared, len(local_extra))
    central_only = (len(central_extra), len(entry.comment), 0, entry.internal_attr, entry.external_attr, offset)
    central = CENTRAL_HEADER.pack(b"PK\x01\x02", version, entry.create_system, *shared, *central_only)
    return local + name + local_extra, central + name + central_extra + entry.comment


def _make_end(count: int, size: int, offset: int) -> bytes:
    """Return the records that end the file, given the central directory's number of headers, size and offset."""
    zip64 = b""
    if max(size, offset) > MAX_PLAIN_NUMBER:
        length = ZIP64_END_RECORD.size - 12  # without the signature and the length itself
        versions = (ZIP64_VERSION, ZIP64_VERSION)
        zip64 = ZIP64_END_RECORD.pack(b"PK\x06\x06", length, *versions, 0, 0, count, count, size, offset)
        zip64 += ZIP64_END_LOCATOR.pack(b"PK\x06\x07", 0, offset + size, 1)
        size = offset = ZIP64_MARK
    return zip64 + END_RECORD.pack(b"PK\x05\x06", 0, 0, count, count, size, offset, 0)
