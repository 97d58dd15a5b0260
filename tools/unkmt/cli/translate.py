"""`unkmt translate`: raw text to raw text, from a file, a pipe or a prompt."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import accumulate, chain, groupby, islice
from pathlib import Path
from typing import Any, BinaryIO

from unkmt.cli.options import add_encoding_option, add_network_option, within
from unkmt.cli.search_flags import add_search_flags, given_search
from unkmt.decoding.batching import CHUNK_SENTENCES, in_chunks
from unkmt.decoding.notices import Notices
from unkmt.decoding.reading import Line
from unkmt.decoding.search import MAX_BEAM
from unkmt.decoding.translator import Translator
from unkmt.errors import UserError
from unkmt.model.devices import keep_freed_memory
from unkmt.system import guard
from unkmt.system.files import atomic_write
from unkmt.text.dictionary import read_dictionary
from unkmt.text.languages import language_name
from unkmt.text.lines import MAX_TOKENS, read_lines, require_same_length, write_lines
from unkmt.text.unseen.glossary import Glossary

SURELY_SHORT = MAX_TOKENS // 5  # characters of ASCII, none of which becomes five tokens
RECORDED_TOKENS = 8192  # source tokens whose attention is held at a time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="RUN", help="a recipe's output, or the model folder in it")
    add("file", nargs="?", default="-", help="a sentence a line (default: standard input)")
    add("-o", "--output", default="-", help="default: standard output")
    add("--gpu", type=int, default=-1, metavar="N", help="default: the CPU")
    add("--glossary", metavar="FILE", help="terms, and the translations that they must get")
    add("--explain", action="store_true", help="say what became of each rare or unknown word")
    add("--attention-file", metavar="FILE", help="write attention and explanations, as JSON lines")
    add_encoding_option(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--n-best", type=within(1, MAX_BEAM), metavar="N", help="give line number, log p and text")
    add("--score", metavar="FILE", help="give the log-probability of these translations")
    add(
        "--picture",
        type=Path,
        metavar="FILE",
        help="draw the last line's attention: .svg, .png or .pdf",
    )
    add_network_option(parser)
    add_search_flags(parser)


def run(args: argparse.Namespace) -> None:
    keep_freed_memory()
    guard.reads(args.file, args.score, args.unk_dictionary, args.glossary)
    guard.plan(args.output, args.picture, args.attention_file)
    if args.score and (args.explain or args.attention_file):
        raise UserError("--explain and --attention-file are for translating, not for --score")
    glossary = Glossary(read_dictionary(args.glossary)) if args.glossary else None
    if args.picture:
        from unkmt.report.drawing import picture_format  # matplotlib is slow to import

        picture_format(args.picture)  # refuses it before any work
    translator = Translator.load(args.folder, args.gpu, args.network)
    if args.picture and not translator.setting.config.attention:
        raise UserError("this model has no attention to draw")
    if args.score:
        return write_lines(args.output, _scores(translator, glossary, args))
    with ExitStack() as stack:
        records = args.attention_file and stack.enter_context(atomic_write(args.attention_file))
        write_lines(args.output, _translations(translator, glossary, records, args))


def _checked(
    read: Callable[[Iterable[str], str], Iterator[Line]], path: str, encoding: str
) -> Iterator[Line]:
    """The lines, with an error that names file and line: for a file, before any is translated."""
    lines = read(read_lines(path, encoding), path)
    if not Path(path).is_file():
        return lines
    first = list(islice(lines, CHUNK_SENTENCES + 1))
    if len(first) <= CHUNK_SENTENCES:
        return iter(first)
    # Only a long line can be refused, so the others need not be read twice.
    texts = read_lines(path, encoding)
    for _ in read(
        (text if len(text) > SURELY_SHORT or not text.isascii() else "" for text in texts), path
    ):
        pass
    return chain(first, lines)


def _translations(
    translator: Translator,
    glossary: Glossary | None,
    records: BinaryIO | None,
    args: argparse.Namespace,
) -> Iterator[str]:
    search, notices = given_search(args), Notices()
    with_records = bool(records or args.explain)
    source = language_name(translator.languages.source)
    prompt = f"{source}> " if args.file == "-" and sys.stdin.isatty() else ""
    print(prompt, end="", file=sys.stderr, flush=True)
    lines = _checked(partial(translator.read, glossary=glossary), args.file, args.encoding)
    for chunk in in_chunks(lines, args.file):
        for part in _parts(chunk) if with_records else [chunk]:
            found = translator.translate_lines(
                part, args.n_best or 1, notices, with_records, **search
            )
            for line, (ranked, record) in zip(part, found, strict=True):
                for text, log_p in ranked:
                    yield f"{line.number}\t{log_p:.4f}\t{text}" if args.n_best else text
                if records:
                    records.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
                for word in record["words"] if record and args.explain else ():
                    print(_explanation(line.number, word), file=sys.stderr)
        if len(chunk) < CHUNK_SENTENCES:  # the input has ended, or is waiting for an answer
            notices.say()
        if args.picture and (last := next((x for x in chunk[::-1] if x.sentences), None)):
            from unkmt.report.attention import heat_map
            from unkmt.report.drawing import save
            from unkmt.report.tree_picture import tree_figure

            ((_, record),) = translator.translate_lines([last], 1, Notices(), True, **search)
            draw = tree_figure if "tree" in (record or {}) else heat_map
            save(draw(record or {}, last.text), args.picture)
        print(prompt, end="", file=sys.stderr, flush=True)
    notices.say()


def _parts(lines: list[Line]) -> Iterator[list[Line]]:
    totals = accumulate(sum(len(s.tokens) for s in line.sentences) for line in lines)
    for _, part in groupby(zip(totals, lines, strict=True), lambda x: x[0] // RECORDED_TOKENS):
        yield [line for _, line in part]


def _explanation(line: int, word: dict[str, Any]) -> str:
    became = f"{word['output'] or '?'} ({word['origin']}{', in brackets' * (not word['placed'])})"
    return f"line {line}: {word['source']} ({word['reason']}) -> {became}"


def _scores(
    translator: Translator, glossary: Glossary | None, args: argparse.Namespace
) -> Iterator[str]:
    lines = list(translator.read(read_lines(args.file, args.encoding), args.file, glossary))
    texts = list(translator.read_translations(read_lines(args.score, args.encoding), args.score))
    require_same_length(args.file, len(lines), args.score, len(texts))
    notices = Notices()
    for start in range(0, len(lines), CHUNK_SENTENCES):
        chunk = slice(start, start + CHUNK_SENTENCES)
        yield from (f"{p:.4f}" for p in translator.score_lines(lines[chunk], texts[chunk], notices))
    notices.say()
