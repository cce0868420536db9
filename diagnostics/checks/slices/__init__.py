"""Which groups of rows carry excess loss?"""
