"""Error tables and plots for any bundle on any labelled data."""
