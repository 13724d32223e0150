"""Knots by bag of words and SVM: as published (Hittawe et al. 2015), and made to work."""
