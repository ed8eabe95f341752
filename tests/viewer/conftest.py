from stages import real_stage, stage  # noqa: F401
