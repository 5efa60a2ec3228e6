"""The one exception that gazerig raises for a wrong call or a bad file."""


class GazeError(Exception):
    """Its message says what was found, what was expected, and what to do."""
