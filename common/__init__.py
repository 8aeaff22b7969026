"""Code that the device and the server share. It imports neither NumPy nor OpenCV."""
