"""The schema of the device's configuration file, with one module per section."""
