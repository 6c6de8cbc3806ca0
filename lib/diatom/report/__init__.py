"""Figures, tables and pages, and the runner that turns notebooks into a report."""
