"""Fast, approximate model building: folding to restraints, side-chain packing and minimising."""
