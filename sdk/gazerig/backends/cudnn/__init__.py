"""The torch backend's executor. Importing any module in here imports torch."""
