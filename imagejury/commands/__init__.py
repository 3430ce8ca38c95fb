"""One file a command, named as the command is.

A file's docstring is its help. It has `add_arguments(parser)` and `run(args)`, and raises
`UserError` to fail with one plain message.
"""
