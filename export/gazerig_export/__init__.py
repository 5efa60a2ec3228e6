"""The training side of gazerig: networks, checkpoints, export, data and training."""
