"""What is learned from the sample before any location is fitted, so that like meets like."""
