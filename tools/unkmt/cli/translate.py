"""`unkmt translate`: raw English to raw Japanese, from a file, a pipe or a prompt."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from unkmt.cli.filters import Item
from unkmt.cli.options import add_encoding_option, within
from unkmt.cli.search_flags import add_search_flags, given_search
from unkmt.decoding.batching import CHUNK_SENTENCES, in_chunks
from unkmt.decoding.notices import Notices
from unkmt.decoding.search import MAX_BEAM
from unkmt.decoding.translator import Translator
from unkmt.errors import UserError
from unkmt.model.devices import keep_freed_memory
from unkmt.system import guard
from unkmt.text.lines import read_lines, require_same_length, write_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="RUN_DIR", help="a recipe's output, or the model folder in it")
    add("file", nargs="?", default="-", help="a sentence a line (default: standard input)")
    add("-o", "--output", default="-", help="default: standard output")
    add("--gpu", type=int, default=-1, metavar="N", help="default: the CPU")
    add_encoding_option(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--n-best", type=within(1, MAX_BEAM), metavar="N", help="give line number, log p and text")
    add("--score", metavar="JAPANESE", help="give the log-probability of these translations")
    add(
        "--picture",
        type=Path,
        metavar="FILE",
        help="draw the last line's attention: .svg, .png or .pdf",
    )
    add_search_flags(parser)


def run(args: argparse.Namespace) -> None:
    keep_freed_memory()
    guard.plan(args.output, args.picture, inputs=[args.file, args.score, args.unk_dictionary])
    if args.picture:
        from unkmt.report.drawing import picture_format  # matplotlib is slow to import

        picture_format(args.picture)  # refuses it before any work
    translator = Translator.load(args.folder, args.gpu)
    if args.picture and not translator.setting.config.attention:
        raise UserError("this model has no attention to draw")
    write_lines(args.output, (_scores if args.score else _translations)(translator, args))


def _checked(
    read: Callable[[Iterable[str], str], Iterator[Item]], path: str, encoding: str
) -> Iterator[Item]:
    """The lines, with an error that names file and line: for a file, before any is translated."""
    if Path(path).is_file():
        for _ in read(read_lines(path, encoding), path):
            pass
    return read(read_lines(path, encoding), path)


def _translations(translator: Translator, args: argparse.Namespace) -> Iterator[str]:
    search, notices = given_search(args), Notices()
    prompt = "English> " if args.file == "-" and sys.stdin.isatty() else ""
    print(prompt, end="", file=sys.stderr, flush=True)
    for chunk in in_chunks(_checked(translator.read, args.file, args.encoding), args.file):
        rankings = translator.rank_lines(chunk, args.n_best or 1, notices, **search)
        for line, ranked in zip(chunk, rankings, strict=True):
            for text, log_p in ranked:
                yield f"{line.number}\t{log_p:.4f}\t{text}" if args.n_best else text
        if len(chunk) < CHUNK_SENTENCES:  # the input has ended, or is waiting for an answer
            notices.say()
        if args.picture and (last := next((x.text for x in chunk[::-1] if x.sentences), None)):
            from unkmt.report.attention import heat_map
            from unkmt.report.drawing import save

            save(heat_map(translator.attention(last, **search) or {}, last), args.picture)
        print(prompt, end="", file=sys.stderr, flush=True)
    notices.say()


def _scores(translator: Translator, args: argparse.Namespace) -> Iterator[str]:
    lines = list(translator.read(read_lines(args.file, args.encoding), args.file))
    texts = list(translator.read_translations(read_lines(args.score, args.encoding), args.score))
    require_same_length(args.file, len(lines), args.score, len(texts))
    notices = Notices()
    for start in range(0, len(lines), CHUNK_SENTENCES):
        chunk = slice(start, start + CHUNK_SENTENCES)
        yield from (f"{p:.4f}" for p in translator.score_lines(lines[chunk], texts[chunk], notices))
    notices.say()
