"""The warm parent from which kernels are forked.

It runs in the kernel's environment, which may have an older Python and nothing of ours. So it uses only
the standard library and ipykernel, and is started by its path.
"""
