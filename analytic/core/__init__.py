"""What the companions share: their protocols, the reference, laws and linear algebra."""
