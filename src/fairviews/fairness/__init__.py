"""Groups, the removal of their signal, the bounded assignment and the measures."""
