"""Where results go. An output sends what the station has put in the log's outbox."""
