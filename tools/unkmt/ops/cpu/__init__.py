"""Float32 kernels for the CPU: described in Python, compiled by llvmlite, run on our threads."""
