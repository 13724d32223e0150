"""Where results go. MQTT sends the log's outbox, and the PLC is told by the dispatcher."""
