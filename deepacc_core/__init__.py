"""Per-residue accuracy and signed distance errors of protein structures."""
