"""What runs all year: settings, the scheduler, the frame step, counting, delivery and health."""
