"""Which run is better?"""
