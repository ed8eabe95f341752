"""The estogram's bins. An error is the model's distance minus the true one, in Å."""

import numpy as np

EDGES = np.array([-20, -15, -10, -4, -2, -1, -0.5, 0.5, 1, 2, 4, 10, 15, 20], np.float32)
CENTRES = np.array(
    [-20, -17.5, -12.5, -7, -3, -1.5, -0.75, 0, 0.75, 1.5, 3, 7, 12.5, 17.5, 20], np.float32
)
BINS = len(CENTRES)
CENTRE_BIN = BINS // 2
LDDT_RADIUS = 15.0
# The share of lDDT's four thresholds (0.5, 1, 2 and 4 Å) that each bin stays within.
LDDT_CREDIT = np.clip(1 - np.abs(np.arange(BINS) - CENTRE_BIN) / 4, 0, 1).astype(np.float32)
