"""Sales attribution: counts how often each placement is shown and clicked, and credits purchases to the last click."""
