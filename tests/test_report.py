import base64
import io
import json
from dataclasses import asdict, replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from fontTools.ttLib import TTFont

from made_up_runs import PAIRS, SPLIT, edit_json, make_run, unkmt
from pictures import has_colour, pdf_characters, svg_texts
from unkmt.cli import main
from unkmt.experiments.finished_runs import load_runs
from unkmt.report import drawing, figures
from unkmt.report.breakdown import accuracy_by_frequency, bleu_by_length
from unkmt.report.in_training import find_training
from unkmt.system.files import write_json
from unkmt.text.languages import Languages
from unkmt.text.lines import write_lines
from unkmt.text.pairs import Pair
from unkmt.text.trees import right_branching

MARKUP = Pair('<script>alert("&amp;")</script> {{ 7 * 7 }} $x^$ --> \x01', "<b>太字</b>の$\\x$だ。")
SMALL = replace(SPLIT, test=[MARKUP, *PAIRS[:4]])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    make_run(folder / "<i>words", "pattern1", split=SMALL, unknown=1)
    make_run(folder / "again", "pattern1", split=SMALL)
    main(["report", str(folder), "-o", f"{folder}/page.html", "--picture", f"{folder}/chart.png"])
    return folder


def test_corpus_text_and_folder_names_stay_text(folder):
    page = Page(folder / "page.html")
    assert MARKUP.en in page.text and MARKUP.ja in page.text and "<i>words" in page.text
    assert not page.all("script") and not page.all("i")
    assert len(page.all("b")) == 2  # the page's own, in its introduction


def test_unknown_words_are_marked(folder):
    page = Page(folder / "page.html")
    assert len(page.all("mark")) == 2  # among the samples, and in the full list
    assert "公園でUNKを読んだ" in page.text


def test_page_is_self_contained_and_its_pictures_need_no_font(folder):
    page = Page(folder / "page.html")
    addresses = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(addresses) == 2 + 2 * 2 and not page.all("link")  # charts; sentences by runs
    for address in addresses:
        content = base64.b64decode(address.removeprefix("data:image/svg+xml;base64,"))
        tags = {element.tag.split("}")[1] for element in ElementTree.fromstring(content).iter()}
        assert "path" in tags and not tags & {"text", "script"}
    packed = page.text.split("data:font/woff;base64,")[1].split('"')[0]
    assert (
        set(map(ord, MARKUP.ja))
        <= TTFont(io.BytesIO(base64.b64decode(packed))).getBestCmap().keys()
    )


def test_the_picture_shows_each_run_in_the_format_of_its_name(folder):
    drawn = [has_colour(folder / "chart.png", colour) for colour in figures.COLOURS[:3]]
    assert drawn == [True, True, False]
    for name in "chart.svg", "chart.pdf":
        main(["report", str(folder), "--picture", str(folder / name)])
    texts = svg_texts((folder / "chart.svg").read_text())
    assert {"UNKs in 5 translations", *(run.label for run in load_runs([folder]))} <= texts
    assert set("Learning curves<i>") <= pdf_characters(folder / "chart.pdf")


def test_the_page_follows_the_languages_and_shows_what_rare_words_became(tmp_path, capsys):
    pairs = [pair.swapped() for pair in PAIRS[:40]]
    run = make_run(tmp_path / "run", split=replace(SPLIT, test=pairs))
    edit_json(run / "result.json", languages=list(Languages("ja", "en")))
    write_lines(run / "test.out", ["Th@@ e $UNK$ ￭'s map ￭."] * 40)
    record = {"source": [], "output": [], "attention": {}}
    words = [
        [{"source": f"<語{n}>", "reason": "rare", "output": f"word{n}.", "origin": "glossary"}]
        * (n > 1)
        for n in range(1, 41)
    ]
    write_lines(run / "test.attention.jsonl", (json.dumps(record | {"words": w}) for w in words))
    assert unkmt(capsys, "report", run, "-o", tmp_path / "page.html")[0] is None
    page = Page(tmp_path / "page.html")
    assert page.text.count("Unknown words in Japanese-to-English translation") == 2
    assert "The UNK's map." in page.text
    assert {tag["lang"] for tag in page.all("span")} == {"ja"}
    assert {tag["lang"] for tag in page.all("div") if "lang" in tag} == {"en"}
    assert (
        "<語2>rareword2.glossary" in page.text and "語31" in page.text and "語32" not in page.text
    )
    write_lines(
        run / "test.attention.jsonl", [json.dumps(record | {"words": [{"reason": "rare"}]})]
    )
    error = unkmt(capsys, "report", run, "-o", tmp_path / "page.html")[0]
    assert "jsonl, line 1: Object missing required field `source`" in error


def test_runs_in_training_show_their_curves(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines("runs/new/model/.model.lock", [])
    assert unkmt(capsys, "report", "runs", "-o", "page.html", "--picture", "a.svg")[0] is None
    page = Page(tmp_path / "page.html")
    assert "runs/new is in its first epoch" in page.text and not page.all("img")

    epochs = [{"epoch": n, "dev_sentence_loss": 30 - n, "train_loss": 5 - n} for n in range(3)]
    history = {"format_version": 1, "settings": {"epoch": 13}, "epochs": epochs}
    write_json("runs/_half/model/model.history.json", history)
    with drawing.style():
        figure = figures.training_curves(find_training([tmp_path]))
    curves = [line.get_xydata().tolist() for axes in figure.axes for line in axes.lines]
    assert curves == [[[1, 29], [2, 28]], [[1, 4], [2, 3]]]
    assert unkmt(capsys, "report", "runs/_half", "--picture", "a.svg")[0] is None
    assert "runs/_half" in svg_texts((tmp_path / "a.svg").read_text())

    make_run(tmp_path / "done", split=SMALL)
    assert unkmt(capsys, "report", "runs", "done", "-o", "page.html")[0] is None
    text = Page(tmp_path / "page.html").text
    assert "runs/_half has finished epoch 2 of 13" in text and "Patterns at quick scale" in text
    assert "done has finished" not in text
    assert "no result.json" in unkmt(capsys, "report", "runs", "done/corpus", "-o", "page.html")[0]


def test_heat_map_draws_japanese_and_dollars_literally():
    with drawing.style():
        svg = drawing.svg(figures.heat_map(["$x^$"], ["猫", "$UNK$"], np.ones((2, 1))))
    assert "LastResort" not in svg
    assert svg.count('href="#IPAex') == len("$x^$猫$UNK$")


def test_breakdowns(tmp_path):
    (run,) = load_runs([make_run(tmp_path, split=replace(SPLIT, test=PAIRS[:4]), wrong=1)])
    frequency = accuracy_by_frequency([run], {"公園": 3, "。": 1000})
    assert frequency.sizes == {"0–2": 28, "3–9": 4, "1000+": 4}
    assert frequency.values == {run.label: [1, 0.75, 1]}
    length = bleu_by_length([run])
    assert (length.sizes, length.values) == ({"8–10": 4}, {run.label: [run.scores["bleu"]]})


def test_trees_are_drawn_and_damaged_attention_is_named(tmp_path, capsys):
    run = make_run(tmp_path / "run", "tree-b", split=replace(SPLIT, test=PAIRS[:1]))
    record = {"source": ["a", "b"], "output": ["猫"], "tree": asdict(right_branching(2))}

    def report(attention):
        write_lines(run / "test.attention.jsonl", [json.dumps(record | {"attention": attention})])
        return unkmt(capsys, "report", run, "-o", tmp_path / "page.html")[0]

    assert report({"phrases": [[1.0]]}) is None
    assert len(Page(tmp_path / "page.html").all("figure")) == 1
    assert "test.attention.jsonl, line 1" in report({"words": [[1.0]]})
