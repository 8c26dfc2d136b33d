"""Figures of plain images and numbers: framed pictures, charts, panels and pages. Sizes are in pixels."""
