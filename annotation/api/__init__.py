"""The rating API, for the rating screen and for programs."""
