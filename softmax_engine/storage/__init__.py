"""What is kept between sessions: saved runs and uploaded files, and the ways runs travel."""
