"""ICMVC and FIMVC-DA. They train on PyTorch; their graphs and fitted models need NumPy only."""
