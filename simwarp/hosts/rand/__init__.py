"""cuRAND's host API, computed by the generators that NVIDIA's own library has for the CPU."""
