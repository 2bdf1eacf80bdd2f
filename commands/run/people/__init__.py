"""What people answer and do by hand."""
