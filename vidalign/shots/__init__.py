"""Where one shot ends and the next begins: cuts, dissolves and jumps in time. It knows nothing of faces."""
