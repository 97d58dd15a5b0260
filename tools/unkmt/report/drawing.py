"""What every picture shares: a bundled Japanese font, and text that is never read as a formula."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from unkmt.errors import UserError
from unkmt.system.files import atomic_write
from unkmt.text.lines import write_lines

with matplotlib.rc_context():  # importing it registers the font, but also changes the defaults
    import matplotlib_fontja

FONT_FILE = matplotlib_fontja.get_font_ttf_path()
FORMATS = "svg", "png", "pdf"
PNG_DPI = 150
MAX_PNG_SIDE = 8000  # pixels; a larger picture is drawn at a lower resolution


@contextmanager
def style() -> Iterator[None]:
    """Build and save a figure inside this."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # a user's matplotlibrc may, for one, send all text through TeX
        matplotlib.rcParams.update(
            {
                "font.family": ["IPAexGothic", "DejaVu Sans"],
                "text.parse_math": False,  # or `$UNK$` would be set as mathematics
                "svg.fonttype": "path",  # outlines, so that the viewer needs no font either
                "svg.hashsalt": "unkmt",  # the same figure gives the same file
                "pdf.fonttype": 42,  # TrueType: many publishers refuse Type 3
                "axes.spines.top": False,
                "axes.spines.right": False,
                "legend.frameon": False,
            }
        )
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an emoji shows as a box
        yield


def svg(figure: Figure) -> str:
    """The `<svg>` element alone, which serves as a file and inside a page."""
    text = io.StringIO()
    with style():
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def picture_format(path: str | Path, default: str = "svg") -> str:
    """The format that the name says. One that says none, such as `-`, gets the default."""
    name = Path(path).name.lower()
    suffix = "svg" if name.endswith(".svg.gz") else Path(name).suffix[1:] or default
    if suffix not in FORMATS:
        raise UserError(f"{path}: cannot draw a .{suffix} picture; name it .svg, .png or .pdf")
    return suffix


def save(figure: Figure, path: str | Path, default: str = "svg") -> None:
    if (form := picture_format(path, default)) == "svg":
        write_lines(path, [svg(figure)])
        return
    dpi = min(PNG_DPI, MAX_PNG_SIDE / max(figure.get_size_inches()))
    dpi = max(dpi, 10)  # below that, FreeType sets no text
    undated = {
        "CreationDate" if form == "pdf" else "Software": None
    }  # the same figure, the same file
    with style(), atomic_write(path) as file:
        figure.savefig(file, format=form, dpi=dpi, metadata=undated)


def printable(text: str) -> str:
    """Spell out control characters, which an SVG may not hold."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
