"""The Python API, which `transom` exports. It validates arguments and calls the appliance's code."""
