"""Labelled data: our own sets, and the published layouts that users hold."""
