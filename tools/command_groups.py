"""The list of commands in `transom --help`, grouped by who uses them."""

from collections.abc import Mapping

INSTALLER_COMMANDS = (
    "init",
    "doctor",
    "preview",
    "status",
    "snapshot",
    "calibrate",
    "check",
    "apply",
    "watch",
    "accept-view",
    "recordings",
    "record",
    "replay",
    "bench",
    "completion",
)
"""In the order in which an installer needs them."""
RESEARCHER_COMMANDS = ("methods", "compare", "train", "follow", "pose")


def format_command_groups(summaries: Mapping[str, str]) -> str:
    """Return the help text for `summaries`, by command name. A command in neither list is an operator's."""
    other_names = sorted(summaries.keys() - {*INSTALLER_COMMANDS, *RESEARCHER_COMMANDS})
    names_by_heading = {
        "installer commands (set up a door and prove its accuracy)": INSTALLER_COMMANDS,
        "operator commands (run the devices and the server)": other_names,
        "researcher commands (compare and train methods)": RESEARCHER_COMMANDS,
    }
    name_width = max(map(len, summaries))
    paragraphs = []
    for heading, names in names_by_heading.items():
        rows = [f"  {name:<{name_width}}  {summaries[name]}" for name in names]
        paragraphs.append("\n".join([f"{heading}:", *rows]))
    return "\n\n".join(paragraphs)
