"""Where pictures come from. A source gives them to the station's `inspect` and `record`."""
