"""One module per command. The command is the module's name, with hyphens for underscores.

A module's docstring is its help text, `add_arguments(parser)` declares its arguments, and `run(arguments)`
returns the exit status. `transom --help` imports every module, so each imports its implementation in `run`.
"""
