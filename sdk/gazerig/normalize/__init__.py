"""Frames to network inputs, one file for each paper's recipe."""
