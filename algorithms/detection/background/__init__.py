"""Background subtraction: per-pixel models, foreground segmentation and blob analysis."""
