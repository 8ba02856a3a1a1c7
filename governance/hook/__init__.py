"""What runs inside an agent's hook. It starts for every tool call, so it imports next to nothing."""
