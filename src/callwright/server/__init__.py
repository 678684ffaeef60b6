"""What all front ends stand on: sockets, access, limits and workers. Also the inspector."""
