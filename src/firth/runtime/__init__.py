"""How a run is carried out: its threads, processes, checkpoints, progress and scratch space."""
