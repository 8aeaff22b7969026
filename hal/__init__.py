"""Hardware abstraction: cameras, inference runtimes, clocks, memory, temperature and power."""
