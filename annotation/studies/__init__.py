"""Opening, changing and following a study."""
