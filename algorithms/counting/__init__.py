"""Line crossing and path simplification."""
