"""`transom run`: the frame loop, with camera supervision, checkpoints, health reports and reloading."""
