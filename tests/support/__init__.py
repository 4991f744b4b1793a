"""What the tests share: real repositories, and the real commands run in them."""
