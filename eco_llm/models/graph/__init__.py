"""The default on a CPU: an encoder as a cached 8-bit ONNX graph, which runs without torch."""
