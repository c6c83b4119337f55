"""passline against the two fastest COCO evaluators, on synthetic workloads."""
