"""Each function whose name begins with `play_` is a scene, and is handed a `Stage`."""
