"""The same model arranged for a CPU: one unpadded window on each core."""
