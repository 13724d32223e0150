"""Descriptors of the shapes in a picture at every grey level: SFD, SGF and SPEC.

`descriptors` is the way in. It traces `outlines`, describes them by `fourier` or `regions`, and
ends with `pooling` over the levels.
"""
