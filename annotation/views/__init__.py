"""Pages: the rating screen, and those on which staff run a study."""
