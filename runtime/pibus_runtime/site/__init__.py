"""A site: the session store on one disk, and what is known about its sessions."""
