"""Names the files that are no images, so that a reason says what to do with them."""

import re

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".heic", ".heif", ".hif", ".avif"),
    *(".tif", ".tiff", ".bmp", ".gif"),
)
RAW_SUFFIXES = (".dng", ".nef", ".nrw", ".arw", ".sr2", ".pef", ".srw", ".3fr", ".erf", ".iiq")
RAW = "a RAW file; export it as JPEG or TIFF"
TIFF = (b"II*\0", b"MM\0*")
STARTS = {
    re.compile(pattern, re.DOTALL): reason
    for pattern, reason in {
        rb"II\*\x00.{4}CR|.{4}ftypcrx |FUJIFILMCCD|IIR[OS]|MMOR|IIU\x00|FOVb": RAW,
        rb".{4}(ftyp(?!hei|hev|avi|m[is]f)|moov|mdat|wide)|RIFF.{4}AVI |\x1aE\xdf\xa3|0&\xb2u|\x00\x00\x01\xba": (
            "a video; export frames from it"
        ),
        rb"PK\x03\x04|Rar!|7z\xbc\xaf|\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar": (
            "an archive inside the source; unpack it first"
        ),
    }.items()
}
DOCUMENTS = {
    (".csv", ".tsv", ".xlsx"): "a table that names no image of the source",
    (".xls", ".ods", ".numbers"): "a spreadsheet that Novum does not read; save it as xlsx or CSV",
    (".docx", ".pptx", ".odt"): "a document",
}


def other_kind(head: bytes, name: str = "") -> str | None:
    """Say what a file is, if it is known to be no image. Most RAW files are TIFFs, and only their name tells."""
    if head.startswith((b"\xff\xd8\xff", b"\x89PNG")):
        return None
    if head.startswith(TIFF) and name.endswith(RAW_SUFFIXES):
        return RAW
    by_name = (reason for suffixes, reason in DOCUMENTS.items() if name.endswith(suffixes))
    return next(by_name, None) or next((reason for start, reason in STARTS.items() if start.match(head)), None)
