"""`transom pose`: tracks a 3D body pose in a recording."""
