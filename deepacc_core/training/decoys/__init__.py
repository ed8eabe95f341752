"""Wrong models with known errors, made from experimental structures and real models."""
