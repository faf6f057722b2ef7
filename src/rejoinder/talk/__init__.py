"""Live conversations: the agent, and the words around it."""
