"""The backend for any CPU: Numba flow and OpenVINO."""
