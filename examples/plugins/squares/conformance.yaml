# Enough rows for several batches, and so several checkpoints.
source:
  options: {up_to: 70000}
