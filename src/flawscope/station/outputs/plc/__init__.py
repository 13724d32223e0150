"""Results to a PLC, over Modbus TCP and OPC UA. Begin with `plc.py`, then `handshake.py`."""
