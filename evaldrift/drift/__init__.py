"""Does the eval set still represent production, and what would bring it back?"""
