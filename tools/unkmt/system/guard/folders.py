"""Which folders unkmt made, told by what every release has left in them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from unkmt.errors import UserError
from unkmt.system import guard
from unkmt.system.guard.kinds import Kind, by_content

RECIPE_LOCK = ".lock"
SWEEP_LOCK = ".sweep.lock"
STAGE_VARIABLE = "UNKMT_STAGE_FOLDER"  # tells a command that it runs as a stage of this run
# A code such as de, deu or pt-BR. Users keep a test.out or train.tok of their own beside a split.
_NO_LANGUAGE = "gz|xz|md|sh|py|txt|tsv|csv|xml|log|bak|tmp|raw|out|hyp|ref|src|tgt|trg|tok|bpe|seg"
LANGUAGE = rf"(?!(?:{_NO_LANGUAGE})(?![a-z]))[a-z]{{2,3}}(?:[-_][A-Za-z0-9]{{2,4}})?"
_SPLIT = rf"(train|dev|test)\.{LANGUAGE}"
_DECODED = r"test\.out|test\.attention\.jsonl"
# All that any recipe writes, by subfolder.
_RUN_FILES = {
    "corpus": rf"{_SPLIT}|corpus\.json",
    "text": rf"(train|dev|test|vocab|spare)\.({LANGUAGE}|trees)|lexicon\.tsv"
    rf"|(bpe|segmenter\.{LANGUAGE})\.json",
    "stages": r".+\.json",
    "model": r"model(-\d+)?\.(setting|checkpoint|history\.json|epoch\d+)"
    r"|translator\.json|lexicon\.tsv",
    "": rf"{_DECODED}|(result|unseen)\.json",
}


def run_files(folder: Path) -> list[Path]:
    """The files in `folder` that a recipe could replace."""
    return [
        path
        for part, names in _RUN_FILES.items()
        for path in sorted((folder / part).glob("*"))
        if re.fullmatch(names, path.name)
    ]


def claim_run(folder: Path, learns_dictionary: bool = False) -> None:
    """Refuse a folder where a recipe would destroy an input, or someone else's file."""
    files = [*run_files(folder), *(folder.glob("dictionary.tsv") if learns_dictionary else [])]
    if own := next(filter(guard.is_input, files), None):
        raise UserError(f"{own} is an input, and would be overwritten; choose another --out")
    if not is_run(folder):
        split = folder / "corpus" if _has_split(folder / "corpus") else None
        require_none((path for path in files if path.parent != split), folder, "a run folder")


def is_run(folder: Path) -> bool:
    """One that the script of --dry-run made has no stages."""
    finished = by_content(folder / "result.json") is Kind.RESULT and _has_split(folder / "corpus")
    return _has_stages(folder) or finished or is_branch(folder)


def is_branch(folder: Path) -> bool:
    """A run below another, whose text it shares."""
    try:
        return (folder / "text").readlink() == Path("../text") and is_run(folder.parent)
    except OSError:  # not a link, or in a folder that is closed to us
        return False


def is_record(folder: Path) -> bool:
    """What `unkmt record` leaves. A run that has lost its stages still has more than that."""
    kinds = by_content(folder / "result.json"), by_content(folder / "history.json")
    live = is_run(folder) or any((folder / part).exists() for part in ("corpus", "model"))
    return not live and (kinds[0] is Kind.RESULT or kinds[1] is Kind.HISTORY)


def is_corpus(folder: Path) -> bool:
    return (folder.name == "corpus" and is_run(folder.parent)) or _has_split(folder)


def require_none(paths: Iterable[Path], folder: Path, what: str) -> None:
    """Refuse a folder that is not ours, if it has any of these files."""
    if found := next(filter(os.path.lexists, paths), None):
        raise UserError(
            f"{found} would be overwritten, and {folder} is not {what} that unkmt made; "
            "choose another folder, or move the file away"
        )


def in_own_stage(path: Path) -> bool:
    """Whether this process is a stage of the run that the file belongs to."""
    own = os.environ.get(STAGE_VARIABLE)
    return own is not None and Path(own) in path.resolve().parents[:2]


def by_place(path: Path) -> Kind | None:
    """What a file is to the run, record or corpus around it. `path` is resolved."""
    folder, name = path.parent, path.name
    if in_own_stage(path):
        return None
    prepared = folder.name in ("corpus", "text") and re.fullmatch(_RUN_FILES[folder.name], name)
    if prepared and _has_stages(folder.parent):
        return Kind.PREPARED
    if re.fullmatch(_DECODED, name):
        return Kind.DECODED if is_run(folder) else Kind.RECORDED if is_record(folder) else None
    return Kind.SPLIT if re.fullmatch(_SPLIT, name) and _has_split(folder) else None


def _has_stages(folder: Path) -> bool:
    return any(by_content(path) is Kind.STAGE for path in folder.glob("stages/*.json"))


def _has_split(folder: Path) -> bool:
    return by_content(folder / "corpus.json") is Kind.CORPUS_RECORD
