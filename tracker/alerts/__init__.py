"""Routes events to channels and delivers them."""
