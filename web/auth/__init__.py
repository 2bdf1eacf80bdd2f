"""What signing in needs on the web's side: cookies, password hashing and rate limits."""
