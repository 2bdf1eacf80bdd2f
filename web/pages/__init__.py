"""Server-rendered pages, one module for each. They only read: their forms are sent to the API."""
