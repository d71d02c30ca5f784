"""The admin's builder: forms that edit a draft, and the pages around a version."""
