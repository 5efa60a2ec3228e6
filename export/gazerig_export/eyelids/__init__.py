"""Train the SDK's eyelid network on rendered eyes: `python -m gazerig_export.eyelids FACEKIT`."""
