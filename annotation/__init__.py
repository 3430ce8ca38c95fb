"""Human judging: studies, tasks, raters and their judgments."""
