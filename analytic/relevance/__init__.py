"""What the relevance vector machines share: their functions, and the searches that prune them."""
