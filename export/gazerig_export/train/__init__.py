"""Both papers' training, from a recipe file to a checkpoint for `gazerig export`."""
