"""What the operator's page asks of the server, a module for each screen. It may all change."""
