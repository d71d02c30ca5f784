"""Within-person experiments on a wave: the design, who gets which order, the task and its measures."""
