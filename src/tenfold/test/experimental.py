"""Experimental tools for tests."""

from tenfold.test._platform import sync_devices

__all__ = ["sync_devices"]
