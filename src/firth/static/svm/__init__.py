"""The machinery of the linear head: its examples, its solver, its tuning and its calibration."""
