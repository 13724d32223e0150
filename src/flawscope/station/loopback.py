"""Telling this PC's own addresses from those that let others in."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Whether only this PC can be meant."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
