"""What the PyMC side and the analytic side share, and so all that no verdict can see."""
