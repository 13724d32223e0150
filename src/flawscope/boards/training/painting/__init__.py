"""Painting onto real boards what a data set has too little of. `paint.painted_examples` does it.

The numbers in the painters are ranges in which the result looks like the real thing. Colours are
ratios to the wood's own, and lengths are millimetres.
"""
