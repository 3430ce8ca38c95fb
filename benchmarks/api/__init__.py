"""The routes for prompts and submissions, and the tokens that open them."""
