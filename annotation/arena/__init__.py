"""An arena's voters: who they are, what they are told after a vote, and their own record."""
