"""What the networks read of residues and their surroundings. No torch."""
