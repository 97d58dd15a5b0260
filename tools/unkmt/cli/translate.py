"""`unkmt translate`: raw English to raw Japanese, from a file, a pipe or a prompt."""

import argparse
import sys
from collections.abc import Iterator
from itertools import count, tee
from pathlib import Path

from unkmt.cli.network_flags import add_search_flags, given_search, within
from unkmt.devices import keep_freed_memory
from unkmt.errors import UserError
from unkmt.files import require_safe_outputs
from unkmt.search import MAX_BEAM
from unkmt.text.lines import add_encoding_option, read_lines, require_same_length, write_lines
from unkmt.text.segmenters import Segmenter
from unkmt.translation import CHUNK_SENTENCES, in_chunks
from unkmt.translator import Translator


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
    add("--picture", type=Path, metavar="FILE.svg", help="draw the last sentence's attention")
    add_search_flags(parser)


def run(args: argparse.Namespace) -> None:
    keep_freed_memory()
    require_safe_outputs([args.output, args.picture], [args.file, args.score, args.unk_dictionary])
    translator = Translator.load(args.folder, args.gpu)
    if args.picture and not translator.setting.config.attention:
        raise UserError("this model has no attention to draw")
    write_lines(args.output, (_scores if args.score else _translations)(translator, args))


def _checked(path: str, encoding: str, segmenter: Segmenter) -> Iterator[str]:
    """The lines, with an error that names file and line: for a file, before any is translated."""

    def once() -> Iterator[str]:
        lines, to_check = tee(read_lines(path, encoding))
        return (
            line for line, _ in zip(lines, segmenter.segment_lines(to_check, path), strict=True)
        )

    if Path(path).is_file():
        for _ in once():
            pass
    return once()


def _translations(translator: Translator, args: argparse.Namespace) -> Iterator[str]:
    search, numbers = given_search(args), count(1)
    prompt = "English> " if args.file == "-" and sys.stdin.isatty() else ""
    print(prompt, end="", file=sys.stderr, flush=True)
    lines = _checked(args.file, args.encoding, translator.source)
    for chunk in in_chunks(lines, args.file):
        for ranked in translator.n_best(chunk, args.n_best or 1, **search):
            number = next(numbers)
            for text, log_p in ranked:
                yield f"{number}\t{log_p:.4f}\t{text}" if args.n_best else text
        if args.picture and (last := next((s for s in chunk[::-1] if s.strip(" \t")), None)):
            from unkmt.evaluation.attention import heat_map  # matplotlib is slow to import

            write_lines(args.picture, [heat_map(translator.attention(last, **search) or {}, last)])
        print(prompt, end="", file=sys.stderr, flush=True)


def _scores(translator: Translator, args: argparse.Namespace) -> Iterator[str]:
    sentences = list(_checked(args.file, args.encoding, translator.source))
    translations = list(_checked(args.score, args.encoding, translator.target))
    require_same_length(args.file, len(sentences), args.score, len(translations))
    for start in range(0, len(sentences), CHUNK_SENTENCES):
        chunk = slice(start, start + CHUNK_SENTENCES)
        yield from (f"{p:.4f}" for p in translator.score(sentences[chunk], translations[chunk]))
