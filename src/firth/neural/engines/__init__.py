"""Where and in which precision a network runs. Speed is added from outside, and the networks stay plain."""
