"""The process that runs torch and tmol for a viewer.

`client` and `messages` need numpy alone and run inside the viewer. `python -m deepacc_core.worker`
is the other end of the pipes, and runs `jobs`.
"""
