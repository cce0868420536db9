"""Is an untrained network's loss healthy?"""
