"""Ways of finding defects on a straightened face. Each implements `detector.Detector`."""
