"""What is done with a Run's branch: landing, publishing, handing it to a person, clearing up."""
