"""Templates, style sheets and ES modules."""
