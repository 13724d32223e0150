"""Descriptors of the shapes in a picture at every grey level: SFD, SGF and SPEC.

`descriptors` is the way in. SFD takes the `outlines` that `sweep` finds, through their `spectra`,
to the statistics of `fourier`; the other two measure `regions`. All end with `pooling` over levels.
"""
