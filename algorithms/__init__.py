"""Computation: arrays and a time go in, arrays come out. No devices, sockets, threads or clocks."""
