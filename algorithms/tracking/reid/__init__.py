"""Anonymous re-identification (the role `recognition`): matches new tracks to recently lost ones."""
