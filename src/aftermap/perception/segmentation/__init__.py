"""Any segmentation model as a tool: its card, its weights, and tiled inference."""
