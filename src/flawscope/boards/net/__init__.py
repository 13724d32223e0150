"""The timber network. Only `detector`, `decode` and `layout` run without PyTorch."""
