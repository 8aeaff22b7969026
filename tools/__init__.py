"""Commands for installers and operators: commissioning, diagnostics, replay and the simulator."""
