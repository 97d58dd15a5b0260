"""The flags of search, which LSTMEncDecAttn.py and the commands that translate share."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from unkmt.cli.options import within
from unkmt.decoding.search import MAX_BEAM, MAX_LENGTH, SearchOptions
from unkmt.text.dictionary import read_dictionary


def add_search_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("search").add_argument
    add("--beam-size", type=within(1, MAX_BEAM), metavar="N", help="hypotheses kept")
    add("--max-length", type=within(1, MAX_LENGTH), metavar="N", help="most output tokens")
    add("--min-length", type=within(0, MAX_LENGTH), metavar="N", help="fewest output tokens")
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    add("--without-unk", **switch, help="never output an unknown word")
    add("--without-repeat-words", **switch, help="never output a token twice")
    add("--length-normalized", **switch, help="rank the final beam by cost per token")
    add("--copy-unk", **switch, help="replace UNK by the word that it attended to most")
    add("--unk-dictionary", type=Path, metavar="FILE", help="or by that word's entry, if any")


def given_search(args: argparse.Namespace) -> dict[str, Any]:
    """The fields of SearchOptions that the flags set."""
    given = {field.name: getattr(args, field.name) for field in fields(SearchOptions)}
    given["unk_dictionary"] = args.unk_dictionary and read_dictionary(args.unk_dictionary)
    return {name: value for name, value in given.items() if value is not None}
