"""Metrics, significance, comparison and report. Nothing here imports Chainer."""
