"""A file's bytes to a `Source`."""

from __future__ import annotations

from dslc.diagnostics import Diagnostic, Source, Span, SpecError
from dslc.limits import MAX_SPEC_BYTES


def decode(name: str, data: bytes) -> Source:
    """UTF-8, with or without a byte-order mark, with any line ends. Raises `SpecError`."""
    check_size(name, len(data))
    try:
        source = Source(name, _with_plain_newlines(data.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        good = _with_plain_newlines(error.object[: error.start].decode())
        raise _wrong_encoding(name, good, error.object[error.start]) from None
    if "\0" in source.text:  # UTF-16 without a byte-order mark decodes without an error
        raise _wrong_encoding(name, source.text.partition("\0")[0], 0)
    return source


def check_size(name: str, size: int) -> None:
    if size > MAX_SPEC_BYTES:
        raise too_large(name, f"{MAX_SPEC_BYTES:,} bytes")


def too_large(name: str, limit: str) -> SpecError:
    message = f"this spec is larger than the limit of {limit}"
    help = 'keep data in a file of its own, and read it with `csv("data.csv", "column")`'
    return SpecError([Diagnostic("spec-too-large", message, Span(Source(name, ""), 0, 0), help)])


def _with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _wrong_encoding(name: str, good: str, byte: int) -> SpecError:
    span = Span(Source(name, good + "\ufffd"), len(good), len(good) + 1)
    message = f"this file is not UTF-8 text: it has the byte 0x{byte:02X} here"
    help = "it may be in another encoding, such as UTF-16 or Windows-1252: save it as UTF-8"
    return SpecError([Diagnostic("wrong-encoding", message, span, help)])
