"""Molecular mechanics: a torsion tree, a minimiser, a packer, energy terms and all-atom engines.

Atoms lie in one array (conformations, atoms, 3), `chemistry.SLOTS` of them a residue, so that
a batch of conformations is evaluated in one compiled call. An energy is a list of `terms.Term`s.
"""
