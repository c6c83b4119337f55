"""One file for each metric that a clause can name. `registry` lists them."""
