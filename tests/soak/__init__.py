"""Keep mail, a portal and a drop delivering while processes are killed, servers restart and the disk fills."""
