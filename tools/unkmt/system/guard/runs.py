"""Whether a recipe may work in a folder, decided for all its stages at once."""

from pathlib import Path

from unkmt.errors import UserError
from unkmt.system import guard
from unkmt.system.guard import folders


def claim_run(folder: Path, first_part: str = "corpus") -> None:
    """`first_part` is the subfolder that the recipe fills before it has recorded any stage."""
    files = folders.run_files(folder)
    if folder.name.endswith("-dictionary"):  # the one branch of a sweep's run that learns one
        files += folder.glob("dictionary.tsv")
    if own := next(filter(guard.is_input, files), None):
        raise UserError(f"{own} is an input, and would be overwritten; choose another --out")
    if folders.is_run(folder):
        return
    first = folder / first_part
    if folders.is_corpus(first) if first_part == "corpus" else folders.begun_by_recipe(first):
        files = [path for path in files if path.parent != first]
    folders.require_none(files, folder, "a run folder")
