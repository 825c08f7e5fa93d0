"""What a circuit is: gates, the builder, the paper's ansatz and the shipped networks."""
