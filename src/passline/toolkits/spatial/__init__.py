"""The toolkits that score 3D boxes."""
