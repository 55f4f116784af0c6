"""From a source's content to ballots, by the format that it is in."""

from dataclasses import replace

from stagewise._io.formats import abif, blt, lolib, preflib
from stagewise._io.parsed import Parsed
from stagewise._io.read_options import ReadOptions
from stagewise._io.sources.cells import Cells
from stagewise._io.sources.source import Folder, Source, Text
from stagewise._io.text import head_lines, split_lines
from stagewise._runtime.errors import InputError
from stagewise._runtime.messages import option


def parse(source: Source, options: ReadOptions) -> Parsed:
    content: Text | Cells | Folder | Parsed = source(options.sheet, options.encoding)
    for file in content.files.values() if isinstance(content, Folder) else [content]:
        _refuse_idle_options(file, options)
    if isinstance(content, Folder):
        from stagewise._io.formats.folder import read_lists

        found = read_lists(content, options)
        return replace(found, unranked=options.unranked or found.unranked)
    encoding = "UTF-8"
    if isinstance(content, Text):
        encoding, content = content.encoding, _declared_format(content, options) or content
    if not isinstance(content, Parsed):
        # The table readers are imported lazily, so that a PrefLib file does not wait for them.
        from stagewise._io import parse_table

        if isinstance(content, Text):
            options = parse_table.with_stated_unranked(content, options)
            # This lets go of the text.
            content = parse_table.from_text(content, options)
        if isinstance(content, Cells):
            content = parse_table.from_cells(content, options)
    return replace(content, encoding=encoding, unranked=options.unranked or content.unranked)


def _refuse_idle_options(content: Text | Cells | Parsed, options: ReadOptions) -> None:
    if options.sheet is not None and not (isinstance(content, Cells) and content.sheet):
        raise InputError(f"{option('sheet')} applies only to a workbook")
    if not isinstance(content, Text):
        options.refuse("cells that are not text", "encoding", "separator")


def _declared_format(content: Text, options: ReadOptions) -> Parsed | None:
    """The ballots, if the text is in one of the formats that list their items."""
    text, suffix = content.text, content.suffix
    if not (head := head_lines(text)):
        raise InputError("the file is empty")
    if blt.is_blt(suffix, head, text):
        options.check_format("a BLT file", "orderings")
        return blt.parse(text)
    if abif.is_abif(suffix, head):
        options.check_format("an ABIF file", "orderings")
        return abif.parse(split_lines(text))
    if options.layout != "matrix" and preflib.is_preflib(suffix, head):
        options.check_format("a PrefLib file", "orderings")
        return preflib.parse(suffix, split_lines(text))
    if suffix not in (".json", ".jsonl") and lolib.is_lolib(head, options.layout):
        options.check_format("a LOLIB matrix", "matrix")
        return lolib.parse(split_lines(text))
    return None
