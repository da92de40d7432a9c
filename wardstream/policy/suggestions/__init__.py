"""What a trail suggests for its policy: profiles and allowed destinations that would remove holds."""
