"""Ops on images, whose last three axes are height, width and channels."""
