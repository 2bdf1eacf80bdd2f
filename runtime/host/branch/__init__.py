"""Work on a Run's branch: landing it, publishing it, takeovers, and cleaning up."""
