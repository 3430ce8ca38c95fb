"""Asks language and vision-language models, on a server or in this process. See `session`."""
