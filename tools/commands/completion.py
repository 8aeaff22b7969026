"""Print the script that completes commands, options and paths in your shell.

For bash, add this line to ~/.bashrc: eval "$(transom completion bash)"
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.cli import build_parser
    from transom.tools.completion import format_completion_script

    print(format_completion_script(build_parser(), arguments.shell))
    return 0
