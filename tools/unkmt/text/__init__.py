"""Corpora, segmenters, vocabularies and trees. Nothing here imports Chainer."""
