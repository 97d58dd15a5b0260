"""`unkmt evaluate`: translate another test set with a trained model, and score it."""

import argparse
import json
from pathlib import Path

from unkmt.cli.options import add_network_option
from unkmt.cli.score import add_scoring_options, read_training_counts, require_one_pipe
from unkmt.cli.search_flags import add_search_flags, given_search
from unkmt.decoding.translator import Translator
from unkmt.errors import UserError
from unkmt.metrics.bleu import Sentences
from unkmt.metrics.scored_text import Reader, is_japanese_text
from unkmt.metrics.scores import describe, score
from unkmt.metrics.tokeniser import Tokeniser, is_spaced_language
from unkmt.model.devices import keep_freed_memory
from unkmt.system import guard
from unkmt.text.languages import Languages, is_japanese, language_name, language_suffix
from unkmt.text.lines import LineError, display_name, line_error, split_tokens, write_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="RUN", type=Path, help="a recipe's output, or the model folder in it")
    add("source", metavar="SOURCE", type=Path, help="raw text, a sentence a line")
    add("references", metavar="REF", type=Path, nargs="+", help="as for `unkmt score`")
    add("-o", "--output", metavar="OUT", help="keep the translations here")
    add("--json", action="store_true", help="print one JSON object")
    add("--gpu", type=int, nargs="?", const=0, default=-1, metavar="N", help="default: the CPU")
    add_scoring_options(parser, "the run's own")
    add_network_option(parser)
    add_search_flags(parser)


def run(args: argparse.Namespace) -> None:
    keep_freed_memory()
    require_one_pipe(args.source, *args.references, args.train)
    guard.plan(args.output, inputs=[args.source, *args.references, args.train])
    reader = Reader(args.encoding, args.nfkc)
    (sources,), references = reader.test_set([args.source], args.references)
    search, translator = given_search(args), Translator.load(args.folder, args.gpu, args.network)

    corpus = _corpus_folder(args.folder)
    languages = translator.languages
    _require_languages(args, languages, sources, references)
    if sources in references.values():
        raise UserError(f"{display_name(args.source)} is both the source and a reference")
    texts = list(references.values())
    tokeniser = Tokeniser.suiting(texts[0], as_is=args.tokenised, nfkc=args.nfkc)
    own = corpus / f"train.{languages.target}"
    counts = read_training_counts(args, tokeniser, [own], default_encoding="utf-8")

    try:
        translations = translator.translate(map(" ".join, sources), **search)
    except LineError as error:  # Translator does not know the file's name
        raise line_error(args.source, *error.args[1:]) from None
    if args.output:
        write_lines(args.output, translations)
    hypotheses = list(map(split_tokens, translations))
    scores = score(hypotheses, *texts, tokeniser=tokeniser, training_counts=counts)
    write_lines("-", [json.dumps(scores) if args.json else describe(scores)])


def _corpus_folder(folder: Path) -> Path:
    is_model = folder.resolve().name == "model" and not (folder / "model").is_dir()
    return (folder.resolve().parent if is_model else folder) / "corpus"


def _require_languages(
    args: argparse.Namespace,
    languages: Languages,
    sources: Sentences,
    references: dict[str, Sentences],
) -> None:
    """Files in the wrong order would be translated in full, for a score of 0."""
    source, target = map(language_name, languages)
    remedy = f"the model translates {source} into {target}, so give the {source} first"
    texts = [(display_name(args.source), sources, languages.source)]
    texts += [(name, sentences, languages.target) for name, sentences in references.items()]
    for name, sentences, language in texts:
        if (is_spaced_language if is_japanese(language) else is_japanese_text)(sentences):
            raise UserError(f"{name} is not {language_name(language)}; {remedy}")
    if tuple(map(language_suffix, (args.references[0], args.source))) == languages:
        raise UserError(f"{args.source} is named as {target}; {remedy}")
