"""What the server and a host say to each other."""
