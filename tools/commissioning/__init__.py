"""The commands that an installer runs to set up a device. See docs/walkthrough.md."""
