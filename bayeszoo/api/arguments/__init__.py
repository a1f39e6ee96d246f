"""From what a user asks for to the problems to solve."""
