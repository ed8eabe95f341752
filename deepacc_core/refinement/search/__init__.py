"""The evolutionary search over a whole chain, or a long stretch of one."""
