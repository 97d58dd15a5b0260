"""Kernels in CUDA for CuPy's float32. A step's arrays are so small that launches are the cost."""
