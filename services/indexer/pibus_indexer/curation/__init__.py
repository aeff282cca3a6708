"""What users do with sessions: pin, archive, delete, restore and erase them."""
