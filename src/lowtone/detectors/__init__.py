"""Ways to score a person, and the model that fuses them."""
