"""What the networks run on: ONNX Runtime on the processor, or torch on a GPU."""
