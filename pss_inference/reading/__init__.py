"""What the pool's processes make of a page. Nothing here may import torch."""
