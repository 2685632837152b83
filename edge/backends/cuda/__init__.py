"""The backend for NVIDIA GPUs: CUDA kernels and TensorRT, driven through PyCUDA."""
