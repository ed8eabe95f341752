"""`python -m deepacc_core.refinement.counting` derives `tables.npz`; see `training.tables`."""

import runpy

if __name__ == "__main__":
    runpy.run_module("deepacc_core.training.tables", run_name="__main__")
