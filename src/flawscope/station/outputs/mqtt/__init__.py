"""Results to an MQTT broker. Begin with `publisher.py`."""
