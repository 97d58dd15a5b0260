"""What every picture shares: a bundled Japanese font, and text that is never read as a formula."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib.figure import Figure

with matplotlib.rc_context():  # importing it registers the font, but also changes the defaults
    import matplotlib_fontja

FONT_FILE = matplotlib_fontja.get_font_ttf_path()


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
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]


def printable(text: str) -> str:
    """Spell out control characters, which an SVG may not hold."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
