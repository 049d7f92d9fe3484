"""The held-out set. These jobs show how a change carries over, so nothing is tuned on them."""
