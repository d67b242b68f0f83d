"""The serving workflow: answer requests for lists, scores and explanations."""
