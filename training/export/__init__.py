"""Model export to ONNX and LiteRT."""
