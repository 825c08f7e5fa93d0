"""Sites, terms, the MPO, the built-in models, and symmetries."""
