"""What a saved picture shows."""

import html
import re
import zlib
from contextlib import suppress

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.image import imread


def svg_texts(svg):
    """matplotlib draws outlines, and puts each text in a comment before them."""
    return set(map(html.unescape, re.findall("<!-- (.*?) -->", svg)))


def has_colour(png, colour):
    pixels = imread(png, format="png")[..., :3]
    return (np.abs(pixels - to_rgb(colour)).max(axis=-1) < 0.005).sum() > 20


def pdf_characters(path):
    """Those that its fonts map back to Unicode, which are those that it draws."""
    characters = set()
    for stream in re.findall(rb"stream\n(.*?)\nendstream", path.read_bytes(), re.S):
        with suppress(zlib.error):
            stream = zlib.decompress(stream)
        for mapped in re.findall(rb"beginbfrange(.*?)endbfrange", stream, re.S):
            codes = re.findall(rb"<(\w{4})>", b" ".join(re.findall(rb"\[(.*?)\]", mapped)))
            characters |= {chr(int(code, 16)) for code in codes}
    return characters
