"""What a sentence says: story or opinion, and for or against."""
