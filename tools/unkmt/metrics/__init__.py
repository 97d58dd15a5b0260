"""Scores of a translation, and the one significance test. No Chainer."""
