"""3D body pose tracking from a silhouette."""
